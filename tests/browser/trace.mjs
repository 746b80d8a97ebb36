// Records the loading of a page as DevTools' Performance panel does, with CPU samples.
// Usage: node trace.mjs CHROMIUM PAGE TRACE
import { chromium } from "playwright-core";

const [executablePath, file, path] = process.argv.slice(2);
const browser = await chromium.launch({ executablePath });
const page = await browser.newPage({ offline: true });
const categories = ["devtools.timeline", "disabled-by-default-v8.cpu_profiler"];

await browser.startTracing(page, { path, categories });
await page.goto(`file://${file}`);
await browser.stopTracing();
await browser.close();
