import "@fontsource-variable/inter/wght.css";
import "@mantine/core/styles.css";
import "@mantine/notifications/styles.css";
import "./app.css";
import { createRoot } from "react-dom/client";
import { startOutbox } from "../outbox/appOutbox";
import { watchSession } from "../session/session";
import { App } from "./App";

watchSession();
startOutbox();
createRoot(document.getElementById("root")!).render(<App />);
