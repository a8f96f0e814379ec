import { type CropProps, SequenceCrop } from "../../../shared/components/SequenceCrop";
import { useEditor } from "./context";

/** Renders a `SequenceCrop` of the editor's sequence. */
export const EditorCrop = (props: CropProps) => <SequenceCrop sequence={useEditor().sequence} {...props} />;
