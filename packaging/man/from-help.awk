# Turns one --help text into a section of a manual page. `title` names the section.

function escaped(text) {
	gsub(/\\/, "\\\\e", text)
	gsub(/-/, "\\-", text)
	gsub(/'/, "\\(aq", text)
	gsub(/…/, "...", text)
	return "\\&" text
}

function end_verbatim() {
	if (is_verbatim)
		print ".EE"
	is_verbatim = 0
}

BEGIN {
	print ".SH " title "\n.EX"
	is_verbatim = 1
}

NR == 1 || (is_usage && /^ /) {
	is_usage = 1
	sub(/^(Usage:)? */, "")
	if ($0 != "")
		print escaped($0)
	next
}

{ is_usage = 0 }

/^$/ {
	end_verbatim()
	is_new_paragraph = 1
	next
}

/^[A-Z][a-z]*:$/ {
	print ".SS " substr($0, 1, length($0) - 1)
	is_new_paragraph = 0
	if ($0 == "Examples:") {
		print ".EX"
		is_verbatim = 1
	}
	next
}

# An option or a verb, and after two spaces what it does.
!is_verbatim && /^  [^ ]/ {
	row = substr($0, 3)
	gap = index(row "  ", "  ")
	print ".TP\n\\fB" escaped(substr(row, 1, gap - 1)) "\\fR"
	$0 = substr(row, gap)
}

{
	if (is_new_paragraph)
		print ".PP"
	is_new_paragraph = 0
	if (!is_verbatim)
		sub(/^ +/, "")
	if ($0 != "")
		print escaped($0)
}

END { end_verbatim() }
