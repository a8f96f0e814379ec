import { Anchor, Button } from "@mantine/core";
import { useHash } from "@mantine/hooks";
import { useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { Link } from "wouter";
import { api, unwrapResponse } from "../shared/api/client";
import type { Schemas } from "../shared/api/types";
import { getProjectPath } from "../shared/routes";
import { Form } from "../shared/ui/Form";
import { AuthLayout } from "./AuthLayout";
import { NameField, NewPasswordField } from "./fields";
import { reloadAtPath, useSession } from "./session";
import { SignInForm } from "./SignIn";

type AccountLink = Schemas["LinkView"];
type RedeemLink = (fields?: { name?: string; password?: string }) => Promise<void>;

/** Renders the page for an account link: the first account's setup, an invitation, or a password reset. */
export function JoinPage() {
  const secret = useHash({ getInitialValueInEffect: false })[0].slice(1);
  const { data: link, error } = useQuery({
    queryKey: ["link", secret],
    queryFn: () => unwrapResponse(api.POST("/api/auth/link", { body: { secret } })),
    staleTime: Infinity,
  });
  if (error) {
    return (
      <AuthLayout title="This link does not work" text={`${error.message}.`}>
        <Button component={Link} href="/" variant="default">
          Go to Maskloop
        </Button>
      </AuthLayout>
    );
  }
  if (!link) return null;
  const redeemLink: RedeemLink = async (fields) => {
    await unwrapResponse(api.POST("/api/auth/join", { body: { secret, ...fields } }));
    reloadAtPath(link.project_id ? getProjectPath(link.project_id) : "/");
  };
  switch (link.kind) {
    case "first":
      return (
        <AuthLayout
          title="Welcome"
          text="Make the first account. It leads every project, and invites the others."
        >
          <AccountForm submitLabel="Make my account" redeemLink={redeemLink} />
        </AuthLayout>
      );
    case "reset":
      return (
        <AuthLayout title="Choose a new password" text="It signs you out everywhere else.">
          <AccountForm submitLabel="Set my password" name={link.user!} redeemLink={redeemLink} />
        </AuthLayout>
      );
    case "invitation":
      return <InvitationPage link={link} redeemLink={redeemLink} />;
  }
}

function InvitationPage({ link, redeemLink }: { link: AccountLink; redeemLink: RedeemLink }) {
  const currentAccount = useSession(({ account, isLocked }) => (isLocked ? null : account));
  const [isModeToggled, setModeToggled] = useState(false);
  const isNewAccount = currentAccount ? isModeToggled : !isModeToggled;
  return (
    <AuthLayout
      title={`Join ${link.project}`}
      text={`You are invited as ${link.role === "annotator" ? "an" : "a"} ${link.role}.`}
    >
      {isNewAccount ? (
        <AccountForm submitLabel="Make my account" redeemLink={redeemLink} />
      ) : currentAccount ? (
        <Form
          onSubmit={() => redeemLink()}
          renderButtons={(isSubmitting) => (
            <Button type="submit" loading={isSubmitting}>
              Join as {currentAccount.name}
            </Button>
          )}
        />
      ) : (
        <SignInForm onSignedIn={() => redeemLink()} />
      )}
      <Anchor component="button" size="sm" onClick={() => setModeToggled(!isModeToggled)}>
        {isNewAccount ? "I have an account" : "Make a new account"}
      </Anchor>
    </AuthLayout>
  );
}

function AccountForm({
  submitLabel,
  name,
  redeemLink,
}: {
  submitLabel: string;
  name?: string;
  redeemLink: RedeemLink;
}) {
  return (
    <Form
      onSubmit={redeemLink}
      renderButtons={(isSubmitting) => (
        <Button type="submit" loading={isSubmitting}>
          {submitLabel}
        </Button>
      )}
    >
      {name ? (
        <NameField value={name} readOnly variant="filled" />
      ) : (
        <NameField autoFocus description="You sign in with it, and your team sees it" />
      )}
      <NewPasswordField autoFocus={!!name} />
    </Form>
  );
}
