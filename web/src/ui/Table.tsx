import type { ComponentChildren, VNode } from "preact";

/** A scroll container for content that may be wider than the screen. */
export function HorizontalScroll({ children }: { children: ComponentChildren }): VNode {
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it
    <div class="horizontal-scroll" tabIndex={0}>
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
    <HorizontalScroll>
      <table>
        <thead>
          <tr>
            {columns.map((column, index) => (
              <th key={index} scope="col">
                {column}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((cells, index) => (
            <tr key={index}>
              {cells.map((cell, index) => (
                <td key={index}>{cell}</td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </HorizontalScroll>
  );
}
