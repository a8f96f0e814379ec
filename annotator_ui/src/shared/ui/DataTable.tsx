import { Button, Table, UnstyledButton } from "@mantine/core";
import { orderBy } from "es-toolkit";
import { ArrowDown, ArrowUp } from "lucide-react";
import { type ReactNode, useState } from "react";

export interface Column<Row> {
  title: string;
  /** Returns the sort key of `row`. It is also the cell's content if `renderCell` is undefined. */
  getValue: (row: Row) => string | number | null;
  renderCell?: (row: Row) => ReactNode;
  /** If true, the column is right-aligned and first sorts in descending order. */
  isNumeric?: boolean;
  width?: number | string;
}

interface DataTableProps<Row> {
  label: string;
  rows: readonly Row[];
  columns: readonly Column<Row>[];
  getRowKey: (row: Row) => string | number;
}

const INITIAL_ROW_COUNT = 10;
const ROW_COUNT_INCREMENT = 100;

/** Renders a table that sorts on a header click, and reveals long lists incrementally. */
export function DataTable<Row extends object>({ label, rows, columns, getRowKey }: DataTableProps<Row>) {
  const [sorting, setSorting] = useState<{ title: string; isDescending: boolean }>();
  const [limit, setLimit] = useState(INITIAL_ROW_COUNT);
  const sortColumn = columns.find(({ title }) => title === sorting?.title);
  const sortedRows = sortColumn
    ? orderBy(
        rows,
        [(row) => sortColumn.getValue(row) ?? (sortColumn.isNumeric ? -1 : "")],
        [sorting!.isDescending ? "desc" : "asc"],
      )
    : rows;
  const SortIcon = sorting?.isDescending ? ArrowDown : ArrowUp;
  return (
    <div style={{ overflowX: "auto" }}>
      <Table aria-label={label} horizontalSpacing="md" verticalSpacing={8}>
        <Table.Thead>
          <Table.Tr>
            {columns.map(({ title, isNumeric = false, width }) => {
              const isSorted = title === sorting?.title;
              return (
                <Table.Th
                  key={title}
                  w={width}
                  ta={isNumeric ? "right" : undefined}
                  aria-sort={isSorted ? (sorting.isDescending ? "descending" : "ascending") : undefined}
                >
                  <UnstyledButton
                    fz="xs"
                    fw={500}
                    c={isSorted ? undefined : "dimmed"}
                    style={{ whiteSpace: "nowrap" }}
                    onClick={() =>
                      setSorting({ title, isDescending: isSorted ? !sorting.isDescending : isNumeric })
                    }
                  >
                    {title} {isSorted && <SortIcon size={11} />}
                  </UnstyledButton>
                </Table.Th>
              );
            })}
          </Table.Tr>
        </Table.Thead>
        <Table.Tbody>
          {sortedRows.slice(0, limit).map((row) => (
            <Table.Tr key={getRowKey(row)}>
              {columns.map(({ title, getValue, renderCell, isNumeric }) => (
                <Table.Td
                  key={title}
                  ta={isNumeric ? "right" : undefined}
                  maw={280}
                  style={{
                    overflowWrap: "anywhere",
                    fontVariantNumeric: isNumeric ? "tabular-nums" : undefined,
                  }}
                >
                  {renderCell ? renderCell(row) : (getValue(row)?.toLocaleString("en") ?? "–")}
                </Table.Td>
              ))}
            </Table.Tr>
          ))}
        </Table.Tbody>
      </Table>
      {rows.length > limit && (
        <Button
          fullWidth
          variant="subtle"
          color="gray"
          size="xs"
          radius={0}
          onClick={() => setLimit(limit + ROW_COUNT_INCREMENT)}
        >
          Show {Math.min(rows.length - limit, ROW_COUNT_INCREMENT)} more
        </Button>
      )}
    </div>
  );
}
