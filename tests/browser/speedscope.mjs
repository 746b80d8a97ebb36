// Opens a file in speedscope, and prints its table of functions, all its text and its errors as JSON.
// Usage: node speedscope.mjs CHROMIUM FILE [SCREENSHOT]
import { chromium } from "playwright-core";

const [executablePath, file, screenshot] = process.argv.slice(2);
const viewer = new URL("../../node_modules/speedscope/dist/release/index.html", import.meta.url);
const browser = await chromium.launch({ executablePath, args: ["--enable-unsafe-swiftshader"] });
const page = await browser.newPage({ offline: true, viewport: { width: 1400, height: 900 } });
page.setDefaultTimeout(60000);

/** @type {string[]} */
const problems = [];
page.on("pageerror", (error) => problems.push(error.message));
page.on("dialog", (dialog) => {
  problems.push(dialog.message());
  return dialog.dismiss();
});

await page.goto(viewer.href);
await page.locator("#file").first().setInputFiles(file);
await page.getByText("Sandwich").click();
await page.locator("tr td:visible").first().waitFor();
if (screenshot) await page.screenshot({ path: screenshot });
const rows = await page
  .locator("tr:has(td)")
  .evaluateAll((all) => all.map((row) => [...row.children].map((cell) => cell.textContent)));
const text = await page.locator("body").innerText();
console.log(JSON.stringify({ rows, text, problems }));
await browser.close();
