import { useDocumentTitle } from "@mantine/hooks";
import { useQuery } from "@tanstack/react-query";
import { useEffect, useState } from "react";
import { useStore } from "zustand";
import { PageLayout } from "../../layout/PageLayout";
import { outbox } from "../../outbox/appOutbox";
import { getSequenceQuery } from "../../shared/api/queries";
import type { Sequence } from "../../shared/api/types";
import { parseEditorLocation } from "../../shared/routes";
import { QueryPlaceholder } from "../../shared/ui/placeholders";
import { Editor } from "../model/editor";
import { connectEditor } from "../model/sync/connection";
import { openInitialView, syncEditorToUrl } from "../model/sync/urlSync";
import { TOOL_FACTORIES } from "../tools";
import { EditorContext } from "./common/context";
import { blurClickedControl, preventButtonFocus } from "./common/focus";
import { useShortcuts } from "./common/useShortcuts";
import styles from "./editor.module.css";
import { HelpDialog } from "./panels/HelpDialog";
import { HistoryDialog } from "./panels/HistoryDialog";
import { MergeDialog } from "./panels/MergeDialog";
import { ObjectList } from "./panels/ObjectList";
import { ObjectPanel } from "./panels/ObjectPanel";
import { ReviewPanel } from "./panels/ReviewPanel";
import { SuggestionsPanel } from "./panels/SuggestionsPanel";
import { Toolbar } from "./panels/Toolbar";
import { TopBar } from "./panels/TopBar";
import { ContactSheet } from "./sheet/ContactSheet";
import { OrphanedEdits } from "./stage/FailedEdits";
import { FirstVisitHint } from "./stage/FirstVisitHint";
import { SheetOverlayCards, Stage } from "./stage/Stage";
import { Timeline } from "./timeline/Timeline";
import { SubmitTrackDialog } from "./workflow/SubmitTrackDialog";

export function EditorPage({ id }: { id: number }) {
  const sequence = useQuery(getSequenceQuery(id));
  if (sequence.data) return <EditorWorkspace sequence={sequence.data} />;
  return (
    <PageLayout title="Editor">
      <QueryPlaceholder query={sequence} subject="the sequence" />
      {sequence.error && <OrphanedEdits sequenceId={id} />}
    </PageLayout>
  );
}

function EditorWorkspace({ sequence }: { sequence: Sequence }) {
  const [initialLocation] = useState(parseEditorLocation);
  const [editor] = useState(() => new Editor(sequence, outbox, TOOL_FACTORIES, initialLocation));
  useEffect(() => syncEditorToUrl(editor), [editor]);
  useEffect(() => connectEditor(editor), [editor]);
  useEffect(() => void openInitialView(editor, initialLocation), [editor, initialLocation]);
  const isSheetOpen = useStore(editor.store, (state) => state.isSheetOpen);
  useShortcuts(editor);
  useDocumentTitle(`${sequence.name} · ${sequence.project.name} · Maskloop`);
  return (
    <EditorContext value={editor}>
      <div className={styles.workspace} onMouseDown={preventButtonFocus} onMouseUp={blurClickedControl}>
        <TopBar />
        <div style={{ display: "contents" }} inert={isSheetOpen}>
          <Toolbar />
          <Stage />
          <aside className={styles.sidebar}>
            <ReviewPanel />
            <SuggestionsPanel />
            <ObjectPanel />
            <ObjectList />
          </aside>
          <Timeline />
          <FirstVisitHint />
        </div>
        <ContactSheet />
        {isSheetOpen && <SheetOverlayCards />}
      </div>
      <HelpDialog />
      <HistoryDialog />
      <MergeDialog />
      <SubmitTrackDialog />
    </EditorContext>
  );
}
