import { Alert, Card, List, ScrollArea, Table, Text } from "@mantine/core";
import { Info } from "lucide-react";
import type { Schemas } from "../../shared/api/types";
import { formatCount } from "../../shared/ui/format";

export type ImportReport = Schemas["ImportReport"];

export function ImportPreview({ report: { sequences = [], sequence_count = 0 } }: { report: ImportReport }) {
  return (
    <Card py={4} px="xs">
      <ScrollArea.Autosize mah={220}>
        <Table layout="fixed" aria-label="Sequences">
          <Table.Tbody>
            {sequences.map(({ name, frames, labels }) => (
              <Table.Tr key={name}>
                <Table.Td className="truncate" fw={500} w="30%">
                  {name}
                </Table.Td>
                <Table.Td w={130}>{frames ? formatCount(frames, "frame") : "Video"}</Table.Td>
                <Table.Td className="truncate" c="dimmed">
                  {labels.join(", ") || "No labels"}
                </Table.Td>
              </Table.Tr>
            ))}
          </Table.Tbody>
        </Table>
      </ScrollArea.Autosize>
      {sequence_count > sequences.length && (
        <Text size="xs" c="dimmed" p="xs">
          and {formatCount(sequence_count - sequences.length, "more sequence")}
        </Text>
      )}
    </Card>
  );
}

export function NoteList({ title, notes }: { title: string; notes: readonly string[] }) {
  if (notes.length === 0) return null;
  return (
    <Alert variant="default" role="note" icon={<Info size={18} />} title={title}>
      <List size="sm" style={{ overflowWrap: "anywhere" }}>
        {notes.map((note) => (
          <List.Item key={note}>{note}</List.Item>
        ))}
      </List>
    </Alert>
  );
}
