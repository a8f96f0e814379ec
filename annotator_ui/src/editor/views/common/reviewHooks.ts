import { useQuery } from "@tanstack/react-query";
import { getCommentsQuery, getReviewCountsQuery } from "../../../shared/api/queries";
import { getWorklist } from "../../model/review/worklist";
import { findActiveSuggestion, getSuggestionsQuery } from "../../model/suggestions";
import { useEditor, useEditorState } from "./context";

// The counts are a slow query on a long sequence, so they are fetched only after the first frame is
// displayed.
const useHasDisplayedFrame = () => useEditorState(({ displayedFrame }) => displayedFrame !== null);

export function useReviewCounts() {
  return useQuery({ ...getReviewCountsQuery(useEditor().sequence.id), enabled: useHasDisplayedFrame() }).data;
}

export function useWorklist() {
  const editor = useEditor();
  useReviewCounts();
  useEditorState(({ tracks }) => tracks);
  return getWorklist(editor);
}

export function useSuggestions() {
  const editor = useEditor();
  const hasDisplayedFrame = useEditorState(({ displayedFrame }) => displayedFrame !== null);
  const suggestions = useQuery({ ...getSuggestionsQuery(editor), enabled: hasDisplayedFrame }).data;
  const activeSuggestion = useEditorState(() => suggestions && findActiveSuggestion(editor, suggestions));
  return { suggestions, activeSuggestion };
}

export const useComments = () => useQuery(getCommentsQuery(useEditor().sequence.id)).data ?? [];
