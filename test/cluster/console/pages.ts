// Finding things in the console, as a person would.
import { expect } from 'vitest'

export const button = (scope, name: string | RegExp) => scope.getByRole('button', { name, exact: true })
export const link = (scope, name: string) => scope.getByRole('link', { name, exact: true }).first()
export const row = (page, text: string) => page.getByRole('row').filter({ hasText: text })
export const firstCells = (page) => page.locator('tbody td:first-child').allTextContents()
export const shows = (scope, text: string | RegExp) => scope.getByText(text).first().waitFor()

export async function visit(page, view: string) {
  await page.getByRole('navigation').getByRole('link', { name: view }).click()
  await page.getByRole('heading', { level: 1, name: view }).waitFor()
  await expect.poll(() => page.locator('.loading').count()).toBe(0)
}

/** Goes to an address such as `grants/workers`, once the person is in. */
export async function goTo(page, address: string) {
  await page.getByRole('navigation').waitFor()
  await page.evaluate((hash) => location.assign(hash), `#/${address}`)
}

export async function paste(page, token: string) {
  await page.getByLabel('Admin token').fill(token)
  await button(page, 'Use this token').click()
}

/** Presses the open dialog's button, and closes the dialog. Gives the text of its result. */
export async function confirm(page, verb: string): Promise<string> {
  const dialog = page.getByRole('dialog')
  await button(dialog, verb).click()
  const result = await dialog.getByRole('region', { name: 'Result' }).innerText()
  await button(dialog, 'Done').click()
  return result
}
