import { Check, MessageSquareText } from "lucide-react";
import type { Schemas } from "../../../shared/api/types";
import styles from "./sheet.module.css";

interface SheetCommentsProps {
  comments: readonly Schemas["CommentView"][];
  onSelect: (frame: number) => void;
}

/**
 * Lists a track's comments above its sheet. Resolved ones are included, so that a second review can verify
 * them.
 */
export function SheetComments({ comments, onSelect }: SheetCommentsProps) {
  if (comments.length === 0) return null;
  return (
    <ul className={styles.comments} aria-label="Comments on this track">
      {comments.map(({ id, frame, author, text, resolved }) => (
        <li key={id}>
          <button onClick={() => onSelect(frame)}>
            {resolved ? <Check size={14} /> : <MessageSquareText size={14} />}
            <small>
              Frame {frame} · {author}
              {resolved && " · marked as resolved"}
            </small>
            {text}
          </button>
        </li>
      ))}
    </ul>
  );
}
