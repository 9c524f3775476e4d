// Runs the browser tests in one process, so that they share a browser and their recordings.
import {after, before, describe} from 'node:test';
import {start, stop} from './harness.js';

describe('the viewer', async () => {
    before(start);
    after(stop);
    await import('./figures.js');
    await import('./timeline.js');
    await import('./captures.js');
    await import('./wording.js');
    await import('./questions.js');
    await import('./navigation.js');
});
