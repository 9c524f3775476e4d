// Starts the Firefox that TEST_FIREFOX names, off the network.
import playwright from 'playwright-core';

export function launchFirefox() {
    // Playwright's `firefox` needs a patched build. This one speaks WebDriver BiDi, which any build does.
    return playwright._bidiFirefox.launch({
        executablePath: process.env.TEST_FIREFOX,
        args: ['--offline'],
        firefoxUserPrefs: {'ui.prefersReducedMotion': 1},
    });
}
