import { ActionIcon, Menu, type MenuProps } from "@mantine/core";
import { Ellipsis } from "lucide-react";

/** Renders an ellipsis button that opens a menu of secondary actions. */
export function OverflowMenu({ label, children, ...props }: MenuProps & { label: string }) {
  return (
    <Menu position="bottom-end" shadow="lg" {...props}>
      <Menu.Target>
        <ActionIcon variant="subtle" color="gray" aria-label={label}>
          <Ellipsis size={17} />
        </ActionIcon>
      </Menu.Target>
      <Menu.Dropdown mah="60vh" style={{ overflowY: "auto" }}>
        {children}
      </Menu.Dropdown>
    </Menu>
  );
}
