import { Button, Table } from "@mantine/core";

export const RevokeCell = ({ onClick }: { onClick: () => void }) => (
  <Table.Td ta="right">
    <Button size="compact-sm" variant="subtle" color="red.4" onClick={onClick}>
      Revoke
    </Button>
  </Table.Td>
);
