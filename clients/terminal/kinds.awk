# Turns each detector's docstring into a C initialiser, { "kind", "text" }, for each of its kinds.
/^class .*\(Detector\):/ { place = "docstring"; text = ""; next }

place == "docstring" && $0 == "    \"\"\"" { place = "after" }

place == "docstring" {
    sub(/^    /, "")
    sub(/^"""/, "")
    gsub(/["\\]/, "\\\\&")
    text = text "\"" $0 "\\n\"\n"
}

place == "after" && /^    kinds/ {
    for (rest = $0; match(rest, /"[a-z_]+"/); rest = substr(rest, RSTART + RLENGTH))
        print "{ " substr(rest, RSTART, RLENGTH) ",\n" text "},"
    place = ""
}
