import "./board.css";
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { type Card, type Column, reads } from "../../api";
import { useQuery } from "../../state/queries";
import { link, redirect } from "../../state/route";
import { useControl } from "../../state/session";
import { DialogButton, More } from "../../ui/Button";
import { classes, count, DAY } from "../../ui/format";
import { Icon } from "../../ui/Icon";
import { Loaded } from "../../ui/Loaded";
import { Pane } from "../../ui/Pane";
import { ProjectTag } from "../../ui/Project";
import { CardDialog, CardTask, NewCardDialog } from "./CardDialog";
import { holdStill } from "./dragging";
import { arranged, COLUMNS, type Move } from "./order";
import { type Moving, useMoving } from "./useMoving";

const FOLD_AFTER = 7 * DAY;

export function Board({ path: [id] }: { path: string[] }): VNode {
  const reading = useQuery(reads.board);
  const open = reading.data?.find((card) => String(card.id) === id);
  const newCard = useControl() && (
    <DialogButton
      icon="plus"
      hotkey="n"
      dialog={(close) => <NewCardDialog column="todo" close={close} />}
    >
      New card
    </DialogButton>
  );
  return (
    <Pane title="Board" body="wide" actions={newCard}>
      <Loaded reading={reading}>{(cards) => <Columns cards={cards} />}</Loaded>
      {open && <CardDialog key={id} card={open} close={() => redirect(link("board"))} />}
    </Pane>
  );
}

function Columns({ cards }: { cards: Card[] }): VNode {
  const [sent, setSent] = useState<Move>();
  const [showsOld, setShowsOld] = useState(false);
  const columns = arranged(cards, sent);
  const doneCount = columns.done.length;
  if (!showsOld) {
    columns.done = columns.done.filter((card) => Date.now() - Date.parse(card.moved) < FOLD_AFTER);
  }
  const folded = doneCount - columns.done.length;
  const moving = useMoving(columns, setSent);
  const hasControl = useControl();

  return (
    <div class="board" ref={holdStill}>
      {COLUMNS.map(([column, title]) => (
        <section key={column} class="board-column" data-column={column} aria-label={title}>
          <div class="row">
            <h2>{title}</h2>
            <span class="grow muted">{column === "done" ? doneCount : columns[column].length}</span>
            {hasControl && (
              <DialogButton
                kind="quiet"
                icon="plus"
                label={`Add a card to ${title}`}
                dialog={(close) => <NewCardDialog {...{ column, close }} />}
              />
            )}
          </div>
          <Cards column={column} cards={columns[column]} moving={hasControl ? moving : undefined} />
          {column === "done" && folded > 0 && (
            <More more={() => setShowsOld(true)}>{`Show ${count(folded, "earlier card")}`}</More>
          )}
        </section>
      ))}
      <p id="how-to-move" hidden>
        Space lifts the card, the arrow keys move it, Space drops it and Escape puts it back.
      </p>
      <p class="unseen" aria-live="assertive">
        {moving.news}
      </p>
    </div>
  );
}

const WHEN_EMPTY: Record<Column, string> = {
  todo: "What you mean to do, the most important on top. Rules and agents can add cards too.",
  doing: "A card comes here when you start its task.",
  done: "Drag a card here when it is finished.",
};

interface CardsProps {
  column: Column;
  cards: Card[];
  moving: Moving | undefined;
}

function Cards({ column, cards, moving }: CardsProps): VNode {
  const lifted = moving?.lifted;
  const landsAbove = (id?: number): boolean => lifted?.column === column && lifted.before === id;
  return (
    <>
      <ul>
        {cards.map((card) => (
          <li
            key={card.id}
            data-card={card.id}
            class={classes(
              "card",
              lifted?.card.id === card.id && "lifted",
              landsAbove(card.id) && "lands-here",
            )}
            onPointerDown={(event) => moving?.onPress(event, event.currentTarget, card)}
          >
            <div class="grow">
              <a class="covering" href={link("board", card.id)} draggable={false}>
                {card.title}
              </a>
              <div class="meta">
                <ProjectTag name={card.project} />
                {card.author === "agent" && <span>By an agent</span>}
                {card.rule && <span>By a rule</span>}
                <CardTask card={card} />
              </div>
            </div>
            {moving && (
              <button
                type="button"
                class="handle"
                aria-label={`Move ${card.title}`}
                aria-describedby="how-to-move"
                aria-pressed={lifted?.card.id === card.id}
                onKeyDown={(event) => moving.onKey(event, card)}
                onBlur={moving.onBlur}
              >
                <Icon name="grip" />
              </button>
            )}
          </li>
        ))}
      </ul>
      <div class={classes("column-end", landsAbove(undefined) && "lands-here")}>
        {cards.length === 0 && <small>{WHEN_EMPTY[column]}</small>}
      </div>
    </>
  );
}
