import { Button, Card, Menu, Modal, NativeSelect, Stack, Table, Text } from "@mantine/core";
import { useQuery } from "@tanstack/react-query";
import { KeyRound, UserMinus, UserPlus } from "lucide-react";
import { useState } from "react";
import { useAccount } from "../../session/session";
import { api, unwrapResponse } from "../../shared/api/client";
import { getMembersQuery, refreshProject } from "../../shared/api/queries";
import type { Project, Role, Schemas } from "../../shared/api/types";
import { useApiMutation } from "../../shared/api/useApiMutation";
import { formatCount } from "../../shared/ui/format";
import { FormDialog } from "../../shared/ui/FormDialog";
import { OverflowMenu } from "../../shared/ui/OverflowMenu";
import { QueryPlaceholder } from "../../shared/ui/placeholders";
import { SecretField } from "../../shared/ui/SecretField";
import { Section } from "../../shared/ui/Section";
import { UserLabel } from "../../shared/ui/UserLabel";
import { Invitations, InviteDialog } from "./Invitations";
import { ROLES } from "./roles";

const ROLE_OPTIONS = Object.entries(ROLES).map(([value, { title }]) => ({ value, label: title }));

export function MembersTab({ project: { id } }: { project: Project }) {
  const membersQuery = useQuery({ ...getMembersQuery(id), refetchInterval: 5000 });
  const [isInviteDialogOpen, setInviteDialogOpen] = useState(false);
  if (!membersQuery.data) return <QueryPlaceholder query={membersQuery} subject="the people" />;
  return (
    <Stack gap="xl">
      <Section
        title="People"
        description={`${formatCount(membersQuery.data.length, "person", "people")} in this project`}
        actions={
          <Button leftSection={<UserPlus size={16} />} onClick={() => setInviteDialogOpen(true)}>
            Invite
          </Button>
        }
      >
        <Card p={0}>
          <Table horizontalSpacing="md">
            <Table.Tbody>
              {membersQuery.data.map((member) => (
                <MemberRow key={member.id} projectId={id} member={member} />
              ))}
            </Table.Tbody>
          </Table>
        </Card>
      </Section>
      <Invitations projectId={id} />
      {isInviteDialogOpen && <InviteDialog projectId={id} onClose={() => setInviteDialogOpen(false)} />}
    </Stack>
  );
}

function MemberRow({ projectId, member }: { projectId: number; member: Schemas["Member"] }) {
  const { id, name, role, is_owner } = member;
  const isCurrentUser = useAccount().id === id;
  const [isRemoveDialogOpen, setRemoveDialogOpen] = useState(false);
  const params = { path: { project_id: projectId, user_id: id } };
  const roleMutation = useApiMutation(["project", projectId], (role: Role) =>
    unwrapResponse(api.PUT("/api/projects/{project_id}/members/{user_id}", { params, body: { role } })),
  );
  const resetMutation = useApiMutation(["project", projectId], () =>
    unwrapResponse(api.POST("/api/projects/{project_id}/members/{user_id}/reset", { params })),
  );
  const removeMember = async () => {
    await unwrapResponse(api.DELETE("/api/projects/{project_id}/members/{user_id}", { params }));
    await refreshProject(projectId);
  };
  // Users cannot change their own role, so that a lead cannot lose access by accident.
  const isRoleReadOnly = is_owner || isCurrentUser;
  return (
    <Table.Tr h={52}>
      <Table.Td maw={280}>
        <UserLabel name={name} note={isCurrentUser ? "you" : undefined} />
      </Table.Td>
      <Table.Td c="dimmed">
        {is_owner ? "Leads every project of this installation" : ROLES[role].description}
      </Table.Td>
      <Table.Td w={160}>
        {isRoleReadOnly ? (
          <Text size="xs" pl={10}>
            {is_owner ? "Owner" : ROLES[role].title}
          </Text>
        ) : (
          <NativeSelect
            size="xs"
            aria-label={`Role of ${name}`}
            data={ROLE_OPTIONS}
            value={roleMutation.isPending ? roleMutation.variables : role}
            onChange={({ target }) => roleMutation.mutate(target.value as Role)}
          />
        )}
      </Table.Td>
      <Table.Td w={60}>
        {!isRoleReadOnly && (
          <OverflowMenu label={`Actions for ${name}`}>
            <Menu.Item leftSection={<KeyRound size={15} />} onClick={() => resetMutation.mutate()}>
              Reset password
            </Menu.Item>
            <Menu.Item
              leftSection={<UserMinus size={15} />}
              color="red.4"
              onClick={() => setRemoveDialogOpen(true)}
            >
              Remove from the project
            </Menu.Item>
          </OverflowMenu>
        )}
        {resetMutation.data && (
          <Modal opened title={`Password reset for ${name}`} size="lg" onClose={resetMutation.reset}>
            <Text size="sm" c="dimmed" mb="sm">
              Send them this link. It works once, within a day, and whoever opens it gets the account.
            </Text>
            <SecretField label="Reset link" value={location.origin + resetMutation.data.path} />
          </Modal>
        )}
        {isRemoveDialogOpen && (
          <FormDialog
            title={`Remove ${name}?`}
            submitLabel="Remove"
            isDestructive
            onSubmit={removeMember}
            onClose={() => setRemoveDialogOpen(false)}
          >
            <Text size="sm">Their work stays. What was assigned to them goes back to the shared queue.</Text>
            <Text size="sm">
              All open invitation links stop working, so that they cannot come back with one. Make a new link
              for anybody who has yet to join.
            </Text>
          </FormDialog>
        )}
      </Table.Td>
    </Table.Tr>
  );
}
