import { Button, Card, Modal, NumberInput, Radio, Stack, Table, Text } from "@mantine/core";
import { useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { api, getProjectParams, unwrapResponse } from "../../shared/api/client";
import { refreshProject } from "../../shared/api/queries";
import type { Role } from "../../shared/api/types";
import { useApiMutation } from "../../shared/api/useApiMutation";
import { Form } from "../../shared/ui/Form";
import { formatCount, formatDateTime } from "../../shared/ui/format";
import { RevokeCell } from "../../shared/ui/RevokeCell";
import { SecretField } from "../../shared/ui/SecretField";
import { Section } from "../../shared/ui/Section";
import { ROLES } from "./roles";

export function Invitations({ projectId }: { projectId: number }) {
  const queryKey = ["project", projectId, "invitations"];
  const { data: invitations } = useQuery({
    queryKey,
    queryFn: () =>
      unwrapResponse(api.GET("/api/projects/{project_id}/invitations", getProjectParams(projectId))),
    refetchInterval: 5000,
  });
  const revokeMutation = useApiMutation(queryKey, (invitation_id: number) => {
    const params = { path: { project_id: projectId, invitation_id } };
    return unwrapResponse(api.DELETE("/api/projects/{project_id}/invitations/{invitation_id}", { params }));
  });
  if (!invitations?.length) return null;
  return (
    <Section title="Open invitations">
      <Card p={0}>
        <Table horizontalSpacing="md" verticalSpacing="sm">
          <Table.Tbody>
            {invitations.map(({ id, role, uses_left: remainingUses, expires_at }) => (
              <Table.Tr key={id}>
                <Table.Td>{ROLES[role].title}</Table.Td>
                <Table.Td c="dimmed">
                  For {formatCount(remainingUses, "more person", "more people")}, until{" "}
                  {formatDateTime(expires_at)}
                </Table.Td>
                <RevokeCell onClick={() => revokeMutation.mutate(id)} />
              </Table.Tr>
            ))}
          </Table.Tbody>
        </Table>
      </Card>
    </Section>
  );
}

export function InviteDialog({ projectId, onClose }: { projectId: number; onClose: () => void }) {
  const [link, setLink] = useState<string>();
  const createInvitation = async ({ role, uses: maxUses }: Record<string, string>) => {
    const invitation = { role: role as Role, uses: Number(maxUses) };
    const { path } = await unwrapResponse(
      api.POST("/api/projects/{project_id}/invitations", {
        ...getProjectParams(projectId),
        body: invitation,
      }),
    );
    setLink(location.origin + path);
    void refreshProject(projectId);
  };
  return (
    <Modal opened title="Invite people" size={520} onClose={onClose}>
      {link ? (
        <Stack gap="sm">
          <Text size="sm" c="dimmed">
            Send this link to them. It works for a week, and is not shown again.
          </Text>
          <SecretField label="Invitation link" value={link} />
        </Stack>
      ) : (
        <Form
          onSubmit={createInvitation}
          renderButtons={(isSubmitting) => (
            <Button type="submit" loading={isSubmitting} ml="auto">
              Make a link
            </Button>
          )}
        >
          <Radio.Group name="role" defaultValue="annotator" label="Role">
            <Stack gap="sm" mt={6}>
              {Object.entries(ROLES).map(([role, { title, description }]) => (
                <Radio key={role} value={role} label={title} description={description} />
              ))}
            </Stack>
          </Radio.Group>
          <NumberInput
            name="uses"
            label="People"
            description="One link can let a whole class in"
            defaultValue={1}
            min={1}
            max={1000}
            allowDecimal={false}
            required
          />
        </Form>
      )}
    </Modal>
  );
}
