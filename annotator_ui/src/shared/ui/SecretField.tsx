import { Button, Group, TextInput } from "@mantine/core";
import { useClipboard } from "@mantine/hooks";
import { Check, Copy } from "lucide-react";

/** Displays a link or token in a read-only field with a copy button. */
export function SecretField({ label, value }: { label: string; value: string }) {
  const { copy, copied } = useClipboard();
  return (
    <Group gap="xs" wrap="nowrap">
      <TextInput
        flex={1}
        readOnly
        autoFocus
        aria-label={label}
        value={value}
        onFocus={({ target }) => target.select()}
      />
      {/* The clipboard API is unavailable outside a secure context, such as plain HTTP on a remote host. */}
      {isSecureContext && (
        <Button
          w={104}
          leftSection={copied ? <Check size={15} /> : <Copy size={15} />}
          onClick={() => copy(value)}
        >
          {copied ? "Copied" : "Copy"}
        </Button>
      )}
    </Group>
  );
}
