/** What a person does on the page, by the names that they see. */
export function handsOn(page, site) {
  const button = (name, scope = page) => scope.getByRole('button', { name, exact: true });
  const dialog = page.getByRole('dialog');
  return {
    button,
    dialog,
    region: (name) => page.getByRole('region', { name, exact: true }),
    card: (name) => page.getByRole('article', { name }),
    visit: (hash) => page.goto(`${site.url}/#${hash}`),
    see: (text, scope = page) => scope.getByText(text).filter({ visible: true }).first().waitFor(),
    gone: (locator) => locator.waitFor({ state: 'detached' }),
    press: (name, scope) => button(name, scope).first().click(),
    /** Presses a button that asks first, fills in the answers by their labels, and confirms. */
    async confirm(name, answers = {}, scope = page) {
      await button(name, scope).first().click();
      for (const [label, value] of Object.entries(answers)) {
        const field = dialog.getByLabel(RegExp(`^\\s*${label}`));
        if (value === true) await field.check();
        else if (value.choose) await field.selectOption(value.choose);
        else await field.fill(value);
      }
      await dialog.locator('button.primary').click();
      await dialog.waitFor({ state: 'detached' });
    },
  };
}
