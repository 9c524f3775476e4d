// Starts the Chromium that is on PATH, off the network. The tests and the benchmark share this.
import {existsSync} from 'node:fs';
import {delimiter, join} from 'node:path';
import {chromium} from 'playwright-core';

const NAMES = ['chromium-headless-shell', 'chromium', 'chromium-browser', 'google-chrome'];
const FLAGS = [
    '--disable-gpu',
    '--disable-quic',
    '--no-first-run',
    '--disable-background-networking',
    '--disable-component-update',
    '--disable-sync',
];

/** @param {string[]} flags */
export function launchChromium(flags = []) {
    const folders = (process.env.PATH ?? '').split(delimiter);
    const executablePath =
        process.env.TEST_CHROMIUM ?? NAMES.flatMap(name => folders.map(folder => join(folder, name))).find(existsSync);
    if (!executablePath) throw new Error(`none of ${NAMES.join(', ')} is on PATH, and TEST_CHROMIUM is not set`);
    return chromium.launch({executablePath, args: [...FLAGS, ...flags], ignoreDefaultArgs: ['--hide-scrollbars']});
}
