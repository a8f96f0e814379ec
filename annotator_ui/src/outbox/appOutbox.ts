import { tabUserId, useSession } from "../session/session";
import { showErrorMessage } from "../shared/ui/notifications";
import { Outbox } from "./outbox";
import { serverTransport } from "./transport";

/** The tab's single outbox. It sends edits on every page, not only in the editor. */
export const outbox = new Outbox(serverTransport, tabUserId);

export function startOutbox(): void {
  outbox.addListener({ onDropped: (entry, reason) => showErrorMessage(reason, `${entry.label}: not done`) });
  void outbox.resumeSending();
  useSession.subscribe(
    (session, previousSession) => previousSession.isLocked && !session.isLocked && void outbox.flushEntries(),
  );
  window.addEventListener("online", () => void outbox.flushEntries());
  window.addEventListener("focus", () => void outbox.resumeSending());
  window.addEventListener("beforeunload", (event) => {
    const { isDurable, entries } = outbox.store.getState();
    if (!isDurable && entries.length > 0) event.preventDefault();
  });
}
