import type { ComponentChildren } from 'preact';
import { Paged } from './paged.tsx';

export interface Column<T> {
  title: string;
  cell: (row: T) => ComponentChildren;
  /** `figure` aligns a number, `whole` keeps a value on one line, and `action` is for buttons. */
  class?: string;
}

interface Props<T> {
  /** A column that is `false` is left out. */
  columns: readonly (Column<T> | false)[];
  rows: readonly T[];
  keyOf: (row: T) => string;
  /** How many rows are shown at first. */
  size?: number;
}

/** A table in a card. In a narrow window each row becomes a block, in which every value has its column's title. */
export function Table<T>({ columns, rows, keyOf, size }: Props<T>) {
  const used = columns.filter((column) => column !== false);
  return (
    <Paged items={rows} size={size}>
      {(shown) => (
        <div class="card">
          <table>
            <thead>
              <tr>
                {used.map((column) => (
                  <th key={column.title} scope="col" class={column.class}>
                    {column.title}
                  </th>
                ))}
              </tr>
            </thead>
            <tbody>
              {shown.map((row) => (
                <tr key={keyOf(row)}>
                  {used.map((column) => (
                    <td key={column.title} class={column.class} data-title={column.title}>
                      {column.cell(row)}
                    </td>
                  ))}
                </tr>
              ))}
            </tbody>
          </table>
        </div>
      )}
    </Paged>
  );
}
