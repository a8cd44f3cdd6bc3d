# shellcheck shell=sh
# module: toml
# defines: toml_flatten flat_value toml_with toml_list
# Reading TOML, and changing one value while the rest of the text stays. A key's path has "|" between its parts.

# Calls on_table and on_value, which the caller defines. `at` is the place in `text`, and `token` what was last taken.
# shellcheck disable=SC2016
TOML_PARSER='
  function take(pattern) {
    if (!match(substr(text, at), pattern)) return 0
    token = substr(text, at, RLENGTH); at += RLENGTH
    return 1
  }
  function sign(character) { if (substr(text, at, 1) != character) return 0; return ++at }
  function blank() { take("^([ \t\r\n]|#[^\n]*)+") }
  function escaped(  letter) {
    if (take("^[ \t\r]*\n[ \t\r\n]*") || take("^[nr]")) return ""
    if (take("^u00[2-7][0-9A-Fa-f]")) return sprintf("%c", substr(token, 4, 1) * 16 + index("123456789abcdef", tolower(substr(token, 5))))
    letter = substr(text, at++, 1)
    return letter == "t" ? "\t" : letter == "\"" || letter == "\\" ? letter : "\\" letter
  }
  function string(  mark, quotes, letter, content) {
    mark = substr(text, at, 1)
    if (mark != "\"" && mark != "\047") return 0
    quotes = (substr(text, at, 3) == (mark mark mark)) ? (mark mark mark) : mark
    at += length(quotes)
    # A long string may end in quotes of its own, before the three that close it.
    while (substr(text, at, length(quotes)) != quotes || (quotes != mark && substr(text, at + 3, 1) == mark)) {
      letter = substr(text, at++, 1)
      if (letter == "" || (letter == "\n" && quotes == mark)) exit 1
      if (letter == "\\" && mark == "\"") letter = escaped()
      if (letter != "\r" && letter != "\n") content = content letter
    }
    at += length(quotes); token = content ""
    return 1
  }
  function key(path) {
    do {
      blank()
      if (!string() && !take("^[A-Za-z0-9_-]+")) exit 1
      path = (path == "" ? "" : path "|") token
      blank()
    } while (sign("."))
    return path
  }
  function value(path,  list) {
    if (sign("{")) {
      on_table(path, 1)
      for (blank(); !sign("}"); blank()) { pair(path); blank(); sign(",") }
      return ""
    }
    if (sign("[")) {
      for (blank(); !sign("]"); blank()) { list = list " " value(path); blank(); sign(",") }
      return substr(list, 2)
    }
    if (!string() && !take("^[^],} \t\r\n#]+( [0-9][0-9]:[^],} \t\r\n#]+)?")) exit 1
    return token
  }
  function pair(table,  path, from, found) {
    path = key(table)
    if (!sign("=")) exit 1
    blank(); from = at; found = value(path)
    on_value(table, path, found, from)
  }
  function parse(  table) {
    at = substr(text, 1, 3) == "\357\273\277" ? 4 : 1
    on_table("", 0)
    for (blank(); at <= length(text); blank()) {
      if (!sign("[")) { pair(table); continue }
      sign("["); table = key("")
      if (!take("^][^\n]*\n")) exit 1
      on_table(table, 0)
    }
  }
  { text = text $0 "\n" }'

# toml_flatten <FILE prints PATH=VALUE lines, and PATH= for a table. Strings lose their quotes and line breaks,
# and a list becomes words.
toml_flatten() {
  LC_ALL=C awk "$TOML_PARSER"'
    function on_table(path, inline) { if (path != "") print path "=" }
    function on_value(table, path, found, from) { print path "=" found }
    END { parse() }'
}

# flat_value PATH <FLATTENED prints the last value of that key.
flat_value() {
  awk -v start="$1=" 'index($0, start) == 1 { found = substr($0, length(start) + 1) } END { print found }'
}

# toml_with PATH VALUE <FILE prints the file with that key set. The value is TOML.
toml_with() {
  TOML_VALUE=$2 LC_ALL=C awk -v wanted="$1" "$TOML_PARSER"'
    function holds(table, path) { return table == "" || index(path, table "|") == 1 }
    function below(table) { return table == "" ? wanted : substr(wanted, length(table) + 2) }
    function dotted(path,  parts, count, n, out) {
      count = split(path, parts, "|")
      for (n = 1; n <= count; n++) out = out "." (parts[n] ~ /^[A-Za-z0-9_-]+$/ ? parts[n] : "\"" parts[n] "\"")
      return substr(out, 2)
    }
    function splice(from, to, new) { printf "%s%s%s", substr(text, 1, from - 1), new, substr(text, to) }
    function on_table(path, inline) {
      if (holds(path, wanted) && length(path) >= length(nearest)) { nearest = path; opening = at; braces = inline }
    }
    function on_value(table, path, found, from) {
      if (path == wanted) { old_from = from; old_to = at }
      # A table that dotted keys have begun cannot get a header as well.
      first = below(table); sub(/[|].*/, "", first)
      if (holds(table, wanted) && holds((table == "" ? "" : table "|") first, path)) begun[table] = 1
    }
    END {
      parse()
      setting = " = " ENVIRON["TOML_VALUE"]; rest = below(nearest)
      if (old_from) splice(old_from, old_to, ENVIRON["TOML_VALUE"])
      else if (braces) splice(opening, opening, " " dotted(rest) setting (substr(text, opening) ~ /^[ \t]*[}]/ ? "" : ","))
      else if (rest !~ /[|]/ || nearest in begun) splice(opening, opening, (nearest == "" ? "" : "  ") dotted(rest) setting "\n")
      else {
        match(wanted, /[|][^|]*$/); last = RSTART
        printf "%s\n[%s]\n  %s%s\n", text, dotted(substr(wanted, 1, last - 1)), dotted(substr(wanted, last + 1)), setting
      }
    }'
}

# Prints its arguments as a list of strings, each once.
toml_list() (
  list=
  for item in "$@"; do
    case $list in *"\"$item\""*) ;; *) list="${list:+$list, }\"$item\"" ;; esac
  done
  printf '[%s]' "$list"
)
