// The tabs beside the timeline, and the splitter between the two.
/** @import {App} from '../app.js' */
import {button, byId, refill} from '../dom.js';
import {listenToGrip} from '../grips.js';
import {bindNames} from '../names.js';
import {clamp} from '../sorted.js';
import {TABS} from '../state.js';
import {allocationsTab} from './allocations.js';
import {callDetails} from './call_details.js';
import {filterChips} from './filter_chips.js';
import {functionsTab} from './functions.js';
import {markDetails} from './mark_details.js';
import {remark} from './parts.js';
import {summaryTab} from './summary.js';

/** In CSS pixels, for the panel and the timeline alike. */
const MIN_WIDTH = 300;

/** @param {App} app */
function detailsTab(app) {
    const {pick} = app.state;
    return !pick
        ? [remark('Click a call, or an allocation (◆) under one.')]
        : (pick.what === 'call' ? callDetails : markDetails)(app, pick.index);
}

/** @param {KeyboardEvent} event */
function directionOf({key}) {
    return +(key === 'ArrowRight') - +(key === 'ArrowLeft');
}

/** @param {App} app */
export function bindPanel(app) {
    const content = byId('tab');
    const makers = {summary: summaryTab, allocations: allocationsTab, functions: functionsTab, details: detailsTab};
    const inputs = () => {
        const {tab, pick, range, metric, by, shape, highlight} = app.state;
        return [
            tab,
            app.series(),
            ...(tab === 'details' ? [pick] : tab === 'allocations' ? [range, metric, by, shape, highlight] : [range]),
        ];
    };
    app.watch(
        () => [app.state.tab],
        () =>
            refill(
                byId('tabs'),
                TABS.map(tab =>
                    button(
                        {
                            role: 'tab',
                            'aria-selected': tab === app.state.tab,
                            'aria-controls': 'tab',
                            tabindex: tab === app.state.tab ? 0 : -1,
                        },
                        () => app.set({tab}),
                        tab[0].toUpperCase() + tab.slice(1),
                    ),
                ),
            ),
    );
    bindNames(content);
    app.watch(
        () => [app.state.range, app.state.filters],
        () => refill(byId('filters'), filterChips(app)),
    );
    app.watch(inputs, () => refill(content, makers[app.state.tab](app)));
    app.watch(
        () => [app.state.tab, app.state.tab === 'details' && app.state.pick],
        () => (content.scrollTop = 0),
    );
    byId('tabs').addEventListener('keydown', event => {
        if (!directionOf(event)) return;
        event.preventDefault();
        const place = (TABS.indexOf(app.state.tab) + TABS.length + directionOf(event)) % TABS.length;
        app.set({tab: TABS[place]});
        /** @type {HTMLElement} */ (byId('tabs').children[place]).focus();
    });
    listenToGrip(byId('splitter'), 'x', x =>
        byId('page').style.setProperty(
            '--panel-width',
            `${clamp(innerWidth - x, MIN_WIDTH, innerWidth - MIN_WIDTH)}px`,
        ),
    );
}
