# Makes a man page of two inputs: a page's own sections, and the program's --help.
#
# The first line of the former is the description for NAME. Its lines `@OPTIONS@`, `@COMMANDS@` and `@EXAMPLES@`
# stand for those parts of the help.

function escape(text,    parts, count, i) {
    count = split(text, parts, /\\/)
    text = parts[1]
    for (i = 2; i <= count; i++) text = text "\\e" parts[i]
    gsub(/-/, "\\-", text)
    gsub(/'/, "\\(aq", text)
    return "\\&" text
}

# An option or a command, and after two spaces what it does.
function entry(line,    gap) {
    sub(/^ +/, "", line)
    gap = match(line, /  +/)
    return ".TP\n\\fB" escape(substr(line, 1, gap - 1)) "\\fR\n" escape(substr(line, gap + RLENGTH)) "\n"
}

NR == 1 { description = $0; next }
NR == FNR { own[++own_lines] = $0; next }

/^$/ { heading = ""; next }
/^[A-Z][A-Za-z ]*:$/ { heading = $0; next }
heading == "Usage:" { sub(/^ +/, ""); synopsis = synopsis escape($0) "\n"; next }
heading == "Commands:" { part["@COMMANDS@"] = part["@COMMANDS@"] entry($0); next }
heading ~ /Options:$/ { part["@OPTIONS@"] = part["@OPTIONS@"] entry($0); next }
heading == "Examples:" { sub(/^ +/, ""); part["@EXAMPLES@"] = part["@EXAMPLES@"] ".PP\n.EX\n" escape($0) "\n.EE\n"; next }
summary == "" { summary = escape($0) }

END {
    print ".TH " toupper(name) " 1 \"\" \"memtrack " version "\" \"User Commands\""
    print ".nh\n.ad l"
    print ".SH NAME\n" name " \\- " description
    printf ".SH SYNOPSIS\n.nf\n%s.fi\n", synopsis
    print ".SH DESCRIPTION\n" summary
    for (i = 1; i <= own_lines; i++) {
        if (own[i] in part)
            printf ".SH %s\n%s", substr(own[i], 2, length(own[i]) - 2), part[own[i]]
        else
            print own[i]
    }
}
