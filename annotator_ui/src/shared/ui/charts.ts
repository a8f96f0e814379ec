// Import charts from this module, so that their styles load with them and not with the editor.
import "@mantine/charts/styles.css";

export { AreaChart, BarChart, LineChart } from "@mantine/charts";
