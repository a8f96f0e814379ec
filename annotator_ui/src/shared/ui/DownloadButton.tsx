import { Button } from "@mantine/core";
import { Download } from "lucide-react";

export function DownloadButton({ href }: { href: string }) {
  return (
    <Button component="a" href={href} download size="xs" variant="light" leftSection={<Download size={14} />}>
      Download
    </Button>
  );
}
