import { createContext, use } from "react";
import { useStore } from "zustand";
import type { Shape } from "../../../shared/annotations/shapes";
import type { Editor } from "../../model/editor";
import type { EditorState } from "../../model/state/state";

export const EditorContext = createContext<Editor | null>(null);

export const useEditor = () => use(EditorContext)!;

export const useEditorState = <T>(selectValue: (state: EditorState) => T): T =>
  useStore(useEditor().store, selectValue);

export const useSelectedShape = (): Shape | undefined =>
  useEditorState(({ displayedFrame, selectedTrackId }) =>
    displayedFrame?.shapes.find(({ trackId }) => trackId === selectedTrackId),
  );

export const useTrack = (trackId: number) => useEditorState(({ tracks }) => tracks.get(trackId));

export function useTrackName(trackId: number | null): string | null {
  const editor = useEditor();
  return useEditorState(() => (trackId === null ? null : editor.getTrackName(trackId)));
}
