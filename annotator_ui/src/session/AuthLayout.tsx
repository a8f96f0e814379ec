import { Card, Center, Group, Stack, Text, Title } from "@mantine/core";
import { useDocumentTitle } from "@mantine/hooks";
import type { ReactNode } from "react";
import { Logo } from "../shared/ui/Logo";

const BACKGROUND_GRADIENT = "radial-gradient(900px 480px at 50% 0, rgb(85 98 228 / 0.2), transparent)";

/** Renders the layout of the pages that are shown to signed-out users. */
export function AuthLayout({
  title,
  text,
  children,
}: {
  title: string;
  text?: ReactNode;
  children?: ReactNode;
}) {
  useDocumentTitle(`${title} · Maskloop`);
  return (
    <Center component="main" mih="100dvh" p="md" pb={96} style={{ background: BACKGROUND_GRADIENT }}>
      <Stack w={400} gap="xl">
        <Group justify="center" gap={12} fz={22} fw={650}>
          <Logo size={36} />
          Maskloop
        </Group>
        <Card p="xl" radius="lg">
          <Stack>
            <div>
              <Title size="h3" style={{ overflowWrap: "anywhere" }}>
                {title}
              </Title>
              {text && (
                <Text size="sm" c="dimmed" mt={4}>
                  {text}
                </Text>
              )}
            </div>
            {children}
          </Stack>
        </Card>
      </Stack>
    </Center>
  );
}
