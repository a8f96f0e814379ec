import { Anchor, Box, Container, Group } from "@mantine/core";
import { useDocumentTitle } from "@mantine/hooks";
import type { ReactNode } from "react";
import { Link } from "wouter";
import { Logo } from "../shared/ui/Logo";
import { AccountMenu } from "./AccountMenu";
import { SaveStatus } from "./SaveStatus";

export function PageLayout({ title, children }: { title: string; children: ReactNode }) {
  useDocumentTitle(`${title} · Maskloop`);
  return (
    <>
      <Box component="header" bg="dark.7" style={{ borderBottom: "var(--line)" }}>
        <Container size={1180}>
          <Group h={56} justify="space-between">
            <Anchor component={Link} href="/" c="inherit" fw={650} underline="never">
              <Group gap={10}>
                <Logo />
                Maskloop
              </Group>
            </Anchor>
            <Group>
              <SaveStatus />
              <AccountMenu />
            </Group>
          </Group>
        </Container>
      </Box>
      <Container component="main" size={1180} py="xl">
        {children}
      </Container>
    </>
  );
}
