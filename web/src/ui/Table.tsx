import type { ComponentChildren, VNode } from "preact";

/** For what may be wider than the screen. */
export function Sideways({ children }: { children: ComponentChildren }): VNode {
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it
    <div class="sideways" tabIndex={0}>
      {children}
    </div>
  );
}

interface TableProps {
  columns: ComponentChildren[];
  rows: ComponentChildren[][];
}

export function Table({ columns, rows }: TableProps): VNode {
  return (
    <Sideways>
      <table>
        <thead>
          <tr>
            {columns.map((column, at) => (
              <th key={at} scope="col">
                {column}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((cells, at) => (
            <tr key={at}>
              {cells.map((cell, at) => (
                <td key={at}>{cell}</td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </Sideways>
  );
}
