import { NativeSelect, Table } from "@mantine/core";

export interface MappedClass {
  name: string;
  count: number;
  target: string;
}

interface ClassMappingProps {
  rows: readonly MappedClass[];
  /** Returns the classes to which `row` can be mapped. */
  getTargetOptions: (row: MappedClass) => { value: string; label: string }[];
  onChange: (rows: MappedClass[]) => void;
}

export const buildClassMap = (rows: readonly MappedClass[]) =>
  Object.fromEntries(rows.map(({ name, target }) => [name, target]));

export function ClassMapping({ rows, getTargetOptions, onChange }: ClassMappingProps) {
  return (
    <Table verticalSpacing={4} layout="fixed">
      <Table.Thead>
        <Table.Tr>
          <Table.Th>Class in the files</Table.Th>
          <Table.Th ta="right" w={100}>
            Labels
          </Table.Th>
          <Table.Th w={240} pl="xl">
            Becomes
          </Table.Th>
        </Table.Tr>
      </Table.Thead>
      <Table.Tbody>
        {rows.map((row) => (
          <Table.Tr key={row.name}>
            <Table.Td className="truncate" c={row.target ? undefined : "dimmed"}>
              {row.name}
            </Table.Td>
            <Table.Td ta="right">{row.count.toLocaleString("en")}</Table.Td>
            <Table.Td pl="xl">
              <NativeSelect
                size="xs"
                aria-label={`${row.name} becomes`}
                data={getTargetOptions(row)}
                value={row.target}
                onChange={({ target: { value } }) =>
                  onChange(rows.map((otherRow) => (otherRow === row ? { ...row, target: value } : otherRow)))
                }
              />
            </Table.Td>
          </Table.Tr>
        ))}
      </Table.Tbody>
    </Table>
  );
}
