import { Menu, Text, UnstyledButton } from "@mantine/core";
import { Braces, KeyRound, LogOut } from "lucide-react";
import { useState } from "react";
import { outbox } from "../outbox/appOutbox";
import { NewPasswordField, PasswordField } from "../session/fields";
import { signOut, useAccount } from "../session/session";
import { TokensDialog } from "../session/TokensDialog";
import { api, unwrapResponse } from "../shared/api/client";
import { formatCount } from "../shared/ui/format";
import { FormDialog } from "../shared/ui/FormDialog";
import { showError, showNotice } from "../shared/ui/notifications";
import { UserAvatar } from "../shared/ui/UserLabel";

const DIALOGS = { password: PasswordDialog, tokens: TokensDialog, unsent: UnsentEditsDialog };

export function AccountMenu() {
  const { name } = useAccount();
  const [dialog, setDialog] = useState<keyof typeof DIALOGS | null>(null);
  const Dialog = dialog && DIALOGS[dialog];
  const requestSignOut = () => {
    if (outbox.store.getState().entries.length > 0) setDialog("unsent");
    else signOut().catch(showError);
  };
  return (
    <>
      <Menu position="bottom-end" shadow="lg" width={220}>
        <Menu.Target>
          <UnstyledButton aria-label={`Account: ${name}`} flex="none" bdrs="50%">
            <UserAvatar name={name} size={30} />
          </UnstyledButton>
        </Menu.Target>
        <Menu.Dropdown>
          <Menu.Label className="truncate">Signed in as {name}</Menu.Label>
          <Menu.Item leftSection={<KeyRound size={15} />} onClick={() => setDialog("password")}>
            Change password
          </Menu.Item>
          <Menu.Item leftSection={<Braces size={15} />} onClick={() => setDialog("tokens")}>
            API tokens
          </Menu.Item>
          <Menu.Divider />
          <Menu.Item leftSection={<LogOut size={15} />} onClick={requestSignOut}>
            Sign out
          </Menu.Item>
        </Menu.Dropdown>
      </Menu>
      {Dialog && <Dialog onClose={() => setDialog(null)} />}
    </>
  );
}

function PasswordDialog({ onClose }: { onClose: () => void }) {
  const changePassword = async ({ password, new_password }: Record<string, string>) => {
    await unwrapResponse(api.POST("/api/auth/password", { body: { password, new_password } }));
    showNotice("Your password has been changed");
  };
  return (
    <FormDialog
      title="Change password"
      submitLabel="Change password"
      onSubmit={changePassword}
      onClose={onClose}
    >
      <Text size="sm" c="dimmed">
        This signs you out everywhere else, and revokes your API tokens.
      </Text>
      <PasswordField label="Current password" data-autofocus />
      <NewPasswordField label="New password" name="new_password" />
    </FormDialog>
  );
}

function UnsentEditsDialog({ onClose }: { onClose: () => void }) {
  const { entries, isDurable } = outbox.store.getState();
  return (
    <FormDialog
      title={`${formatCount(entries.length, "edit")} not saved yet`}
      submitLabel="Sign out"
      onSubmit={signOut}
      onClose={onClose}
    >
      <Text size="sm">
        {isDurable
          ? "Unsaved edits stay in this browser, for you alone, until you sign in here again."
          : "This browser refuses to keep unsaved edits, so signing out loses them."}
      </Text>
    </FormDialog>
  );
}
