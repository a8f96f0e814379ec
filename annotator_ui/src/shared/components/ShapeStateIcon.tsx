import type { ShapeState } from "../annotations/shapes";
import { STATE_ICONS } from "../rendering/stateIcons";

export function ShapeStateIcon({ state, size = 11 }: { state: ShapeState; size?: number }) {
  const { name, color, path } = STATE_ICONS[state];
  return (
    <svg
      viewBox="-5 -5 10 10"
      width={size}
      height={size}
      role="img"
      aria-label={name}
      style={{ flex: "none" }}
    >
      <path d={path} fill={color} />
    </svg>
  );
}
