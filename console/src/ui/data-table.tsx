import { Table } from "@mantine/core";
import type { ReactNode } from "react";

export interface Column<Row> {
  readonly title: string;
  cell(row: Row): ReactNode;
  readonly align?: "right";
  readonly width?: number | string;
  /** It is left out at a phone's width. */
  readonly wideOnly?: boolean;
}

interface DataTableProps<Row> {
  readonly label: string;
  readonly rows: readonly Row[];
  readonly columns: readonly Column<Row>[];
  rowKey(row: Row): string;
  readonly empty: ReactNode;
}

/** For up to some hundreds of rows. A VirtualList takes more. */
export function DataTable<Row>({ label, rows, columns, rowKey, empty }: DataTableProps<Row>): ReactNode {
  if (rows.length === 0) return empty;
  return (
    <div className="data-table">
      <Table aria-label={label} highlightOnHover>
        <Table.Thead>
          <Table.Tr>
            {columns.map(({ title, align, width, wideOnly }) => (
              <Table.Th key={title} ta={align} w={width} visibleFrom={wideOnly ? "sm" : undefined}>
                {title}
              </Table.Th>
            ))}
          </Table.Tr>
        </Table.Thead>
        <Table.Tbody>
          {rows.map((row) => (
            <Table.Tr key={rowKey(row)}>
              {columns.map(({ title, cell, align, wideOnly }) => (
                <Table.Td key={title} ta={align} visibleFrom={wideOnly ? "sm" : undefined}>
                  {cell(row)}
                </Table.Td>
              ))}
            </Table.Tr>
          ))}
        </Table.Tbody>
      </Table>
    </div>
  );
}
