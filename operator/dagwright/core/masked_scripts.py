"""Shell code that masks a script's secrets in its output, as `runtime/masking.py` does for a Python task.

An image may have nothing but a POSIX shell, so this uses its builtins. Other programs serve only for rare cases, and
the secret stays hidden without them. The code is in the spec of each pod that needs it, so it has no comments.
"""

from dagwright.runtime.masking import COPY_PREFIX, SHORTEST, SHORTEST_TOKEN

_HEX = "[0-9A-Fa-f][0-9A-Fa-f]"
_SECRET_WORDS = ("pass", "pwd", "secret", "token", "credential", "authorization", "key")
_SECRET_KEY = "|".join(f"*{form}*" for word in _SECRET_WORDS for form in (word, word.title(), word.upper()))

# Keeps each line of a secret in s1, s2 and so on. The longest comes first, since it may contain another.
_ADD = f"""\
add() {{
  IFS=$breaks; for l in $1; do
    l=${{l#"${{l%%[! ]*}}"}}; l=${{l%"${{l##*[! ]}}"}}
    [ ${{#l}} -ge {SHORTEST} ] || continue
    i=$n; n=$((n+1)); any="$any|*\\"\\$s$n\\"*"
    while [ $i -gt 0 ] && eval "[ \\${{#s$i}} -lt ${{#l}} ]"; do eval "s$((i+1))=\\$s$i"; i=$((i-1)); done
    eval "s$((i+1))=\\$l"
  done
}}"""
# The secret parts of a connection: `encoded` takes text from an address, and `fields` takes JSON.
_CONNECTIONS = f"""\
encoded() {{
  add "$1"; r=$1; d=
  while h=${{r%%\\%{_HEX}*}}; [ "$h" != "$r" ]; do
    r=${{r#"$h"?}}; d=$d$h$(printf "\\\\$(printf %o "0x${{r%"${{r#??}}"}}")"); r=${{r#??}}
  done
  [ -z "$d" ] || add "$d$r"
}}
secret_key() {{ case $1 in {_SECRET_KEY}) ;; *) return 1; esac; }}
address() {{
  a=${{1#*://}}
  case $a in *:*@*) p=${{a%@*}}; encoded "${{p#*:}}"; a=${{a##*@}}; esac
  IFS='/?&'; for p in ${{a#"${{a%%[/?]*}}"}}; do
    case $p in
      *=?*) k=${{p%%=*}}; p=${{p#*=}};;
      *) k=
    esac
    if secret_key "$k" || [ ${{#p}} -ge {SHORTEST_TOKEN} ]; then encoded "$p"; fi
  done
}}
fields() {{
  state=; IFS='"\\'; for t in $1; do
    case $state/$t in
      */) ;;
      key/:|key/:' '|key/' : ') state=first;;
      more/[,}}]*|more/[!\\ -~]*) state=;;
      first/*|more/*) state=more; add "$t"; [ "$t" = "${{t#n}}" ] || add "${{t#n}}";;
      */*://*) state=; address "$t";;
      *) state=; secret_key "$t" && state=key
    esac
  done
}}"""
_FROM_CONNECTION = """\
    DAG_CONN_*_PASSWORD=*) add "$v";;
    DAG_CONN_*_EXTRA=*|DAG_CONN_*_URI={*) fields "$v";;
    DAG_CONN_*_URI=*|DAG_CONN_*_HOST=*) address "$v";;
    DAG_CONN_*_SCHEMA=*) address "/$v";;
"""
# A Secret's key may have a dot or a dash. The shell then has no such variable, though it may pass it on.
_COLLECT = f"""\
n=0; any='"$end"'; breaks=$(printf '\\n\\r\\t')
for w in $(export -p; env 2>/dev/null); do
  case $w in {COPY_PREFIX}*=*|DAG_CONN_*=*) w=${{w%%=*}};; *) continue; esac
  case $w in *[!A-Za-z0-9_]*) v=$(printenv "$w" 2>/dev/null);; *) eval "v=\\$$w"; unset $w; esac
  case $w=$v in
    {COPY_PREFIX}*) add "$v";;
@connections  esac
done"""
# Removing a prefix takes a shell quadratic time, so `tail` removes a long one.
_COPY = """\
hide() {
  i=0; while [ $i -lt $n ]; do
    i=$((i+1)); eval "s=\\$s$i"; out=
    while case $line in *"$s"*) ;; *) false; esac; do
      h=${line%%"$s"*}; out=$out$h'***'
      if [ ${#h} -lt 2000 ]; then line=${line#"$h$s"}
      else line=$(printf %s "$line" | tail -c +$((${#h}+${#s}+1))); fi
    done
    line=$out$line
  done
}
eval "check() { case \\$line in $any) hide; esac; }"
while IFS= read -r line; do
  case $line in *"$end"*) code=${line##*"$end"}; line=${line%"$end"*}; break; esac
  check; printf '%s\\n' "$line"
done
check; printf %s "$line"; exit $code"""
# The script's exit code follows its output. The pipe may never close, if the script has left something running.
_END = "dagwright:end:$$:"
_DROP_COPIES = (
    f"$(set -f; for w in $(export -p); do case $w in {COPY_PREFIX}*=*) w=${{w%%=*}};; *) continue; esac; "
    "case $w in *[!A-Za-z0-9_]*) ;; *) echo $w; esac; done)"
)


def masked(command: str, has_connections: bool) -> str:
    """A command with the same exit code, whose output has `***` for each secret."""
    collect = _COLLECT.replace("@connections", _FROM_CONNECTION * has_connections)
    functions = f"{_ADD}\n{_CONNECTIONS}" if has_connections else _ADD
    run = f"trap : TERM; unset {COPY_PREFIX} {_DROP_COPIES}; ( trap : TERM; {command} ) 2>&1; echo {_END}$?"
    prepare = f'trap "" TERM; set -f; LC_ALL=C; end={_END}; code=137'
    return f"( trap : TERM; {{ {run}; }} | {{ {prepare}\n{functions}\n{collect}\n{_COPY}; }} )"
