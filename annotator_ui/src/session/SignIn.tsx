import { Anchor, Button, Code, Modal, Stack, Text } from "@mantine/core";
import type { ReactNode } from "react";
import { Form } from "../shared/ui/Form";
import { ErrorState } from "../shared/ui/placeholders";
import { AuthLayout } from "./AuthLayout";
import { NameField, PasswordField } from "./fields";
import { checkSession, reloadAtPath, signIn, useSession } from "./session";

/** Renders `children` once a user has signed in, and keeps them mounted but inert if the session expires. */
export function SignInGuard({ children }: { children: ReactNode }) {
  const { account, isLocked, hasOwner, error } = useSession();
  if (account === undefined)
    return (
      error && (
        <ErrorState title="Could not start" reason={error.message} onRetry={() => void checkSession()} />
      )
    );
  if (!account) return hasOwner ? <SignInPage /> : <NoAccountsPage />;
  return (
    <>
      <div style={{ display: "contents" }} inert={isLocked}>
        {children}
      </div>
      {isLocked && <ReauthenticationDialog name={account.name} />}
    </>
  );
}

const SignInPage = () => (
  <AuthLayout title="Sign in">
    <SignInForm />
    <Text size="xs" c="dimmed" ta="center">
      No account, or no password? Ask your lead for a link.
    </Text>
  </AuthLayout>
);

const NoAccountsPage = () => (
  <AuthLayout
    title="Nobody has an account yet"
    text={
      <>
        Open the link that <Code>maskloop serve</Code> printed in its terminal. It makes you the first lead.
      </>
    }
  />
);

function ReauthenticationDialog({ name }: { name: string }) {
  return (
    <Modal
      opened
      title="Sign in again"
      size={400}
      padding="xl"
      zIndex={500}
      withCloseButton={false}
      overlayProps={{ color: "var(--mantine-color-dark-8)", backgroundOpacity: 1 }}
      onClose={() => {}}
    >
      <Stack>
        <Text size="sm" c="dimmed">
          Your sign-in has ended. Your work is kept, and you will go on where you were.
        </Text>
        <SignInForm name={name} />
        <Anchor component="button" size="xs" c="dimmed" onClick={() => reloadAtPath("/")}>
          I am somebody else
        </Anchor>
      </Stack>
    </Modal>
  );
}

export function SignInForm({ name, onSignedIn }: { name?: string; onSignedIn?: () => Promise<unknown> }) {
  return (
    <Form
      onSubmit={(fields) => signIn(fields.name, fields.password).then(onSignedIn)}
      renderButtons={(isSubmitting) => (
        <Button type="submit" loading={isSubmitting}>
          Sign in
        </Button>
      )}
    >
      {name ? <NameField value={name} readOnly variant="filled" /> : <NameField autoFocus />}
      <PasswordField data-autofocus />
    </Form>
  );
}
