// Records the loading of a page as DevTools' Performance panel does, with CPU samples.
// Usage: node trace.mjs CHROMIUM PAGE TRACE TEXT_THAT_IT_MUST_HAVE
import { chromium } from "playwright-core";

const [executablePath, file, path, wanted] = process.argv.slice(2);
const browser = await chromium.launch({ executablePath });
const page = await browser.newPage({ offline: true });
const categories = ["devtools.timeline", "disabled-by-default-v8.cpu_profiler"];

await page.goto(`file://${file}`);
// On a busy machine, tracing can end before the page's profiler has written its samples.
for (let reloads = 1, trace = ""; reloads <= 16 && !trace.includes(wanted); reloads *= 2) {
  await browser.startTracing(page, { path, categories });
  for (let i = 0; i <= reloads; i++) await page.reload();
  trace = String(await browser.stopTracing());
}
await browser.close();
