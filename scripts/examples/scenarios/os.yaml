# A session with `text` opens it in Mousepad, and any other opens Galculator. A block is one action, of steps joined
# by `; `: `click NAME`, `write TEXT` and `key KEY` or `key KEY+KEY`.
shopping: {text: "milk\neggs\n", blocks: [key ctrl+end; write flour, key ctrl+s, click Search]}
letter: {text: "Dear Ms Okoye", blocks: [key end; write \nThank you., key ctrl+w, click Cancel]}
colours: {text: "red fish, red boat", blocks: [key ctrl+r, write red; key escape]}
agenda: {text: "Budget\nHiring", blocks: [write Welcome\n, key ctrl+s]}
motto: {text: "Slow and steady", blocks: [key ctrl+a; write Fast and careful, key ctrl+s, key backspace]}
typo: {text: "See you tomorow", blocks: [key end; key left; key left; write r, key ctrl+s]}
chorus: {text: "la la ", blocks: [key ctrl+a; key ctrl+c, key end; key ctrl+v, key ctrl+v]}
swap: {text: "second\nfirst\n", blocks: [key shift+down; key ctrl+x, key ctrl+end; key ctrl+v]}
regret: {text: "Keep this line.", blocks: [key ctrl+a; key delete, key ctrl+z]}
redo: {text: "draft", blocks: [key end; write ed, key ctrl+z, key ctrl+y]}
indent: {text: "if ready:\ngo()", blocks: [key down; key tab, key ctrl+s]}
join: {text: "north\nwest", blocks: [key end; key delete, write -]}
last-word: {text: "Meet at the old mill", blocks: [key end; key ctrl+backspace, write bridge]}
first-word: {text: "Monday is the deadline", blocks: [key ctrl+shift+right; write Friday, key ctrl+s]}
overwrite: {text: "Room 101", blocks: [key insert; write Hall, key end; write B]}
new-tab: {text: "Plan A", blocks: [key ctrl+n, write Plan B, key ctrl+pageup]}
close-tab: {text: "Minutes", blocks: [key ctrl+n, key ctrl+w]}
file-menu: {text: "Invoice 42", blocks: [click File, key escape]}
edit-menu: {text: "remove me", blocks: [click Edit, click Select All, key backspace]}
view-menu: {text: "one\ntwo\nthree", blocks: [click View, click Line Numbers]}
help-menu: {text: "Where is the manual?", blocks: [click Help, key escape, "write Q: "]}
document-menu: {text: "A long paragraph", blocks: [click Document, click Word Wrap]}
find-bar: {text: "needle in a haystack", blocks: [key ctrl+f, write hay, key escape]}
find-nothing: {text: "apples and pears", blocks: [click Search, click Find, write plum]}
find-twice: {text: "ten pens, ten pads", blocks: [key ctrl+f, write ten, key escape]}
go-to: {text: "alpha\nbeta\ngamma", blocks: [click Search, click Go to..., key escape]}
move-line: {text: "tea\ncoffee\njuice\n", blocks: [key alt+down, key alt+down]}
discard: {text: "Old address", blocks: [key ctrl+n; write scratch, key ctrl+w, click Don't Save]}
quit-prompt: {text: "Chapter 1", blocks: [key end; write 2, key ctrl+q, key escape]}
idle-keys: {text: "Nothing to undo", blocks: [key ctrl+z, key backspace, key delete]}
heading: {text: "Results", blocks: ["write # ", key end; write \n\nAll passed.]}
table: {text: "name,age\n", blocks: [key ctrl+end, "write Ravi,34\\n", "write Elin,29\\n; key ctrl+s"]}
cut-all: {text: "secret recipe", blocks: [key ctrl+a; key ctrl+x, key ctrl+n, key ctrl+v]}
blank: {text: "", blocks: [write Call the plumber, "key home; write 1. ", key ctrl+s]}
signature: {text: "Best,\nJo", blocks: [key ctrl+end; key shift+home; write Joanna, key up; key end; key backspace]}
# Galculator drops a key that is repeated within a moment, so no sum here repeats one.
product: {blocks: [write 12*34=, click sqrt]}
precedence: {blocks: [write 2+3*4, click =]}
by-zero: {blocks: [write 7/0=, click AC]}
keypad: {blocks: [click 9, click +/-]}
chain: {blocks: [write 75-39=, write /4=]}
rub-out: {blocks: [write 1234, click <-]}
