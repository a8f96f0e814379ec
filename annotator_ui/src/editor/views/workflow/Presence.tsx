import { Avatar, Tooltip } from "@mantine/core";
import { useAccount } from "../../../session/session";
import { UserAvatar } from "../../../shared/ui/UserLabel";
import { useEditorState } from "../common/context";

const MAX_AVATARS = 3;

/** Displays the avatars of the other users who have this sequence open. */
export function Presence() {
  const { id } = useAccount();
  const otherUsers = useEditorState(({ activeUsers }) => activeUsers).filter((user) => user.id !== id);
  if (otherUsers.length === 0) return null;
  const label = `Also here: ${otherUsers.map(({ name }) => name).join(", ")}`;
  return (
    <Tooltip label={label} multiline maw={300}>
      <Avatar.Group spacing={6} mx={6} role="img" aria-label={label}>
        {otherUsers.slice(0, MAX_AVATARS).map(({ id, name }) => (
          <UserAvatar key={id} name={name} size={28} />
        ))}
        {otherUsers.length > MAX_AVATARS && <Avatar size={28}>+{otherUsers.length - MAX_AVATARS}</Avatar>}
      </Avatar.Group>
    </Tooltip>
  );
}
