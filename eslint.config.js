import js from '@eslint/js';
import globals from 'globals';

export default [
    js.configs.recommended,
    {
        rules: {
            eqeqeq: 'error',
            'max-lines-per-function': ['error', 70],
            'no-var': 'error',
            'prefer-const': 'error',
        },
    },
    {
        files: ['tool/viewer/**'],
        languageOptions: {globals: globals.browser},
        rules: {
            // Names from the profiled program must never be parsed as markup.
            'no-restricted-properties': [
                'error',
                ...['innerHTML', 'outerHTML', 'insertAdjacentHTML'].map(property => ({property})),
            ],
        },
    },
    // These also hold functions that run in the page.
    {files: ['tests/**', 'bench/**'], languageOptions: {globals: {...globals.node, ...globals.browser}}},
];
