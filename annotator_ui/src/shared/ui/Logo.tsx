export const Logo = ({ size = 26 }: { size?: number }) => (
  <img src="/favicon.svg" alt="" width={size} height={size} style={{ display: "block" }} />
);
