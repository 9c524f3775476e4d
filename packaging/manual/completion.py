"""Completion for bash, zsh and fish, generated from the table of commands."""
import re
from shlex import quote

from command_table import Command, Flag

BASH = """\
_spall_alloc()
{
    local cur prev words cword split flags= actions= runs_program= operands=0 i
    local -A values=()
    _init_completion -s -n : || return
    if ((cword == 1)) || [[ ${words[1]} == help ]]; then
        COMPREPLY=($(compgen -W '@COMMANDS@ --help --version' -- "$cur"))
        return
    fi
    case ${words[1]} in
@CASES@
    esac
    for ((i = 2; i <= cword; i++)); do
        if [[ $runs_program && ${words[i - 1]} == -- ]] || [[ $runs_program && ${words[i]} == [!-]* ]]; then
            # The rest is another program's command line. Find its start in COMP_WORDS, which is also split at = and :.
            local rest="${words[*]:0:i}" offset=0
            for (( ; ${#rest} > 0 && offset < COMP_CWORD; offset++)); do
                rest=${rest#*"${COMP_WORDS[offset]}"}
            done
            _command_offset $offset
            return
        elif [[ ${words[i]} == -* ]]; then
            [[ ! ${values[${words[i]}]} ]] || ((i++))
        elif ((i < cword)); then
            ((operands++))
        fi
    done
    case ${values[${prev:-none}]} in
    /) _filedir ;;
    ?*) COMPREPLY=($(compgen -W "${values[$prev]}" -- "$cur")) ;;
    *)
        if [[ $cur == -* ]]; then
            COMPREPLY=($(compgen -W "$flags" -- "$cur"))
        elif [[ $actions ]] && ((operands == 1)); then
            COMPREPLY=($(compgen -W "$actions" -- "$cur"))
        elif [[ $runs_program ]]; then
            COMPREPLY=(--)
        else
            _filedir spall
        fi
        ;;
    esac
}
complete -F _spall_alloc spall-alloc
"""

ZSH = """\
#compdef spall-alloc

local -a subcommands=(
@COMMANDS@
)
if (( CURRENT == 2 )) || [[ $words[2] == help ]]; then
    _describe command subcommands
    return
fi
shift words
(( CURRENT-- ))
case $words[1] in
@CASES@
esac
"""

FISH = """\
function __spall_alloc_is
    set -l words (commandline -opc)
    test "$words[2]" = $argv[1]; and not contains -- -- $words
end

function __spall_alloc_program
    set -l words (commandline -opc) (commandline -ct)
    set -e words[1..(contains -i -- -- $words)]
    complete -C "$words"
end

complete -c spall-alloc -n 'contains -- -- (commandline -opc)' -f -a '(__spall_alloc_program)'
complete -c spall-alloc -n __fish_use_subcommand -l help -d 'list the commands'
complete -c spall-alloc -n __fish_use_subcommand -l version -d 'print the version'
"""


def bash_case(command: Command) -> str:
    # Maps each flag that takes a value to "/" for a path, to its choices, or to " " for free text.
    values = " ".join(f"[{spelling}]={quote('/' if flag.is_path else ' '.join(flag.choices) or ' ')}"
                      for flag in command.documented_flags if flag.value_name for spelling in flag.spellings)
    flags = " ".join(f"--{flag.name}" for flag in command.documented_flags)
    return (f"    {command.name})\n        flags={quote(flags)} actions={quote(' '.join(command.actions))}"
            f"{' runs_program=1' * command.runs_program}\n        values=({values})\n        ;;")


def for_bash(commands: list[Command]) -> str:
    return (BASH.replace("@COMMANDS@", " ".join(command.name for command in commands))
            .replace("@CASES@", "\n".join(map(bash_case, commands))))


def zsh_escape(text: str) -> str:
    return re.sub(r"[\\\[\]:]", r"\\\g<0>", text)


def zsh_flag(flag: Flag, spelling: str) -> str:
    if not flag.value_name:
        return f"{spelling}[{zsh_escape(flag.description)}]"
    action = "_files" if flag.is_path else f"({' '.join(flag.choices)})" if flag.choices else " "
    joint = "=" if spelling.startswith("--") else "+"
    return f"*{spelling}{joint}[{zsh_escape(flag.description)}]:{zsh_escape(flag.value_name)}:{action}"


def zsh_case(command: Command) -> str:
    capture = ':capture:_files -g "*.spall"'
    if command.runs_program:
        operands = ["(-)1:program:_command_names -e", "*::arguments:_normal"]
    else:
        operands = ["1" + capture, f"2:action:({' '.join(command.actions)})"] if command.actions else ["*" + capture]
    specifications = [zsh_flag(flag, spelling) for flag in command.documented_flags for spelling in flag.spellings] + operands
    return f"{command.name})\n    _arguments -S" + "".join(f" \\\n        {quote(line)}" for line in specifications) + "\n    ;;"


def for_zsh(commands: list[Command]) -> str:
    return (ZSH.replace("@COMMANDS@", "\n".join("    " + quote(f"{command.name}:{command.summary}") for command in commands))
            .replace("@CASES@", "\n".join(map(zsh_case, commands))))


def for_fish(commands: list[Command]) -> str:
    lines = []
    for command in commands:
        lines.append(["-n", "__fish_use_subcommand", "-f", "-a", command.name, "-d", command.summary])
        within = ["-n", f"__spall_alloc_is {command.name}"]
        if command.actions:
            lines.append([*within, "-a", " ".join(command.actions)])
        for flag in command.documented_flags:
            value = ["-r", "-F"] if flag.is_path else ["-x", "-a", " ".join(flag.choices)] if flag.value_name else []
            lines.append([*within, "-l", flag.name, *["-s", flag.letter] * bool(flag.letter), *value, "-d", flag.description])
    return FISH + "".join(f"complete -c spall-alloc {' '.join(map(quote, line))}\n" for line in lines)
