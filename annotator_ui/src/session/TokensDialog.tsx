import { Button, Code, Group, Modal, Stack, Table, Text, TextInput } from "@mantine/core";
import { useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { api, unwrapResponse } from "../shared/api/client";
import { useApiMutation } from "../shared/api/useApiMutation";
import { Form } from "../shared/ui/Form";
import { formatDateTime } from "../shared/ui/format";
import { RevokeCell } from "../shared/ui/RevokeCell";
import { SecretField } from "../shared/ui/SecretField";

export function TokensDialog({ onClose }: { onClose: () => void }) {
  const tokensQuery = useQuery({
    queryKey: ["tokens"],
    queryFn: () => unwrapResponse(api.GET("/api/auth/tokens")),
  });
  const [newToken, setNewToken] = useState<{ id: number; secret: string }>();
  const createToken = async ({ label }: Record<string, string>) => {
    setNewToken(await unwrapResponse(api.POST("/api/auth/tokens", { body: { label } })));
    await tokensQuery.refetch();
  };
  const revokeMutation = useApiMutation(["tokens"], (token_id: number) =>
    unwrapResponse(api.DELETE("/api/auth/tokens/{token_id}", { params: { path: { token_id } } })),
  );
  return (
    <Modal opened title="API tokens" size="lg" onClose={onClose}>
      <Stack>
        <Text size="sm" c="dimmed">
          A script that sends <Code>Authorization: Bearer TOKEN</Code> can do all that you can.
        </Text>
        <Form
          key={newToken?.id}
          onSubmit={createToken}
          renderButtons={(isSubmitting) => (
            <Group gap="xs" align="flex-end">
              <TextInput label="What it is for" name="label" placeholder="Nightly export" required flex={1} />
              <Button type="submit" variant="default" loading={isSubmitting}>
                Make a token
              </Button>
            </Group>
          )}
        />
        {newToken && tokensQuery.data?.some(({ id }) => id === newToken.id) && (
          <Stack gap={6}>
            <Text size="sm">Copy it now. It is not shown again.</Text>
            <SecretField key={newToken.id} label="New token" value={newToken.secret} />
          </Stack>
        )}
        <Table aria-label="Tokens" horizontalSpacing={0}>
          <Table.Tbody>
            {tokensQuery.data?.map(({ id, label, created_at }) => (
              <Table.Tr key={id}>
                <Table.Td>{label}</Table.Td>
                <Table.Td c="dimmed">Made {formatDateTime(created_at)}</Table.Td>
                <RevokeCell onClick={() => revokeMutation.mutate(id)} />
              </Table.Tr>
            ))}
          </Table.Tbody>
        </Table>
      </Stack>
    </Modal>
  );
}
