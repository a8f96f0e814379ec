import { ActionIcon, Button, type ButtonProps, Menu, Tooltip } from "@mantine/core";
import type { LucideIcon } from "lucide-react";
import { memo, type ReactNode } from "react";
import { KeyLabel } from "../../../shared/ui/KeyLabel";
import { type CommandName, COMMANDS } from "./commands";
import { useEditor } from "./context";

function useCommand(name: CommandName) {
  const editor = useEditor();
  const command = COMMANDS[name];
  const key = command.keys.at(0);
  return { ...command, key, props: { onClick: () => command.runCommand(editor), "aria-keyshortcuts": key } };
}

interface CommandIconProps {
  name: CommandName;
  title?: string;
  icon?: LucideIcon;
  isPressed?: boolean;
  disabled?: boolean;
  size?: number;
  tooltipPosition?: "right" | "bottom" | "top";
}

export const CommandIcon = memo(function CommandIcon(props: CommandIconProps) {
  const command = useCommand(props.name);
  const {
    title = command.title,
    icon: Icon = command.icon!,
    isPressed,
    disabled,
    size = 30,
    tooltipPosition = "bottom",
  } = props;
  return (
    <Tooltip
      position={tooltipPosition}
      label={
        <>
          {title} {command.key && <KeyLabel>{command.key}</KeyLabel>}
        </>
      }
    >
      <ActionIcon
        size={size}
        variant={isPressed ? "filled" : "subtle"}
        color={isPressed ? undefined : "gray"}
        bg={disabled ? "transparent" : undefined}
        aria-label={title}
        aria-pressed={isPressed}
        disabled={disabled}
        {...command.props}
      >
        <Icon size={size * 0.55} />
      </ActionIcon>
    </Tooltip>
  );
});

export function CommandButton({
  name,
  children,
  ...props
}: ButtonProps & { name: CommandName; children: ReactNode }) {
  const command = useCommand(name);
  return (
    <Button
      variant="default"
      size="xs"
      rightSection={<KeyLabel isDecorative>{command.key}</KeyLabel>}
      {...command.props}
      {...props}
    >
      {children}
    </Button>
  );
}

export function CommandMenuItem({ name, color }: { name: CommandName; color?: string }) {
  const { title, icon: Icon, key, props } = useCommand(name);
  return (
    <Menu.Item
      color={color}
      leftSection={Icon && <Icon size={15} />}
      rightSection={<KeyLabel isDecorative>{key}</KeyLabel>}
      {...props}
    >
      {title}
    </Menu.Item>
  );
}
