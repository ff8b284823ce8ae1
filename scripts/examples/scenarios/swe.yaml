# A function with one bug, a call that shows it, the right result, and the edit that fixes it.
slugify:
  code: |-
    def slugify(title):
        words = title.split()
        return '-'.join(words)
  call: "slugify('Hello Big World')"
  expected: "'hello-big-world'"
  old: "title.split()"
  new: "title.lower().split()"
median:
  code: |-
    def median(values):
        ordered = list(values)
        return ordered[len(ordered) // 2]
  call: "median([9, 1, 4])"
  expected: "4"
  old: "list(values)"
  new: "sorted(values)"
clamp:
  code: |-
    def clamp(value, low, high):
        return min(low, max(value, high))
  call: "clamp(15, 0, 10)"
  expected: "10"
  old: "min(low, max(value, high))"
  new: "max(low, min(value, high))"
chunks:
  code: |-
    def chunks(items, size):
        starts = range(0, len(items) - 1, size)
        return [items[i:i + size] for i in starts]
  call: "chunks([1, 2, 3], 2)"
  expected: "[[1, 2], [3]]"
  old: "len(items) - 1"
  new: "len(items)"
is_leap:
  code: |-
    def is_leap(year):
        if year % 100 == 0:
            return False
        return year % 4 == 0
  call: "is_leap(2000)"
  expected: "True"
  old: "return False"
  new: "return year % 400 == 0"
initials:
  code: |-
    def initials(name):
        return ''.join(part[1].upper() for part in name.split())
  call: "initials('ada king')"
  expected: "'AK'"
  old: "part[1]"
  new: "part[0]"
fahrenheit:
  code: |-
    def fahrenheit(celsius):
        return celsius * 5 / 9 + 32
  call: "fahrenheit(90)"
  expected: "194.0"
  old: "5 / 9"
  new: "9 / 5"
average:
  code: |-
    def average(values):
        total = sum(values)
        return total / len(values)
  call: "average([])"
  expected: "0.0"
  old: "total / len(values)"
  new: "total / max(len(values), 1)"
extension:
  code: |-
    def extension(filename):
        return filename.split('.')[1]
  call: "extension('site.tar.gz')"
  expected: "'gz'"
  old: "[1]"
  new: "[-1]"
factorial:
  code: |-
    def factorial(n):
        result = 1
        for k in range(1, n):
            result *= k
        return result
  call: "factorial(5)"
  expected: "120"
  old: "range(1, n)"
  new: "range(1, n + 1)"
dedupe:
  code: |-
    def dedupe(items):
        return sorted(set(items))
  call: "dedupe([3, 1, 3, 2])"
  expected: "[3, 1, 2]"
  old: "sorted(set(items))"
  new: "list(dict.fromkeys(items))"
clock:
  code: |-
    def clock(seconds):
        minutes, rest = divmod(seconds, 60)
        return f'{minutes}:{rest}'
  call: "clock(125)"
  expected: "'2:05'"
  old: "{rest}"
  new: "{rest:02}"
page_count:
  code: |-
    def page_count(rows, per_page):
        return rows // per_page
  call: "page_count(41, 20)"
  expected: "3"
  old: "rows // per_page"
  new: "-(-rows // per_page)"
parse_pair:
  code: |-
    def parse_pair(text):
        key, value = text.split('=')
        return key, value
  call: "parse_pair('q=a=b')"
  expected: "('q', 'a=b')"
  old: "split('=')"
  new: "split('=', 1)"
tally:
  code: |-
    def tally(words):
        counts = {}
        for word in words:
            counts[word] += 1
        return counts
  call: "tally(['a', 'b', 'a'])"
  expected: "{'a': 2, 'b': 1}"
  old: "counts[word] += 1"
  new: "counts[word] = counts.get(word, 0) + 1"
shorten:
  code: |-
    def shorten(text, width):
        if len(text) <= width:
            return text
        return text[:width] + '...'
  call: "shorten('internationalise', 8)"
  expected: "'inter...'"
  old: "text[:width]"
  new: "text[:width - 3]"
strip_scheme:
  code: |-
    def strip_scheme(url):
        return url.lstrip('https://')
  call: "strip_scheme('https://shop.example')"
  expected: "'shop.example'"
  old: "lstrip"
  new: "removeprefix"
newest:
  code: |-
    def newest(versions):
        return max(versions)
  call: "newest(['1.9', '1.10'])"
  expected: "'1.10'"
  old: "max(versions)"
  new: "max(versions, key=lambda v: [int(n) for n in v.split('.')])"
discount:
  code: |-
    def discount(cents, percent):
        saving = cents * percent
        return cents - saving
  call: "discount(2000, 15)"
  expected: "1700"
  old: "cents * percent"
  new: "cents * percent // 100"
flatten:
  code: |-
    def flatten(rows):
        flat = []
        for row in rows:
            flat.append(row)
        return flat
  call: "flatten([[1, 2], [3]])"
  expected: "[1, 2, 3]"
  old: "append"
  new: "extend"
is_palindrome:
  code: |-
    def is_palindrome(text):
        return text == reversed(text)
  call: "is_palindrome('level')"
  expected: "True"
  old: "reversed(text)"
  new: "text[::-1]"
label:
  code: |-
    def label(count, noun):
        return count + ' ' + noun
  call: "label(3, 'files')"
  expected: "'3 files'"
  old: "count + ' '"
  new: "str(count) + ' '"
mask_card:
  code: |-
    def mask_card(number):
        return '*' * (len(number) - 4) + number[:4]
  call: "mask_card('12345678')"
  expected: "'****5678'"
  old: "number[:4]"
  new: "number[-4:]"
merge:
  code: |-
    def merge(defaults, overrides):
        return {**overrides, **defaults}
  call: "merge({'port': 80}, {'port': 8080})"
  expected: "{'port': 8080}"
  old: "**overrides, **defaults"
  new: "**defaults, **overrides"
rotate:
  code: |-
    def rotate(items, steps):
        cut = steps
        return items[cut:] + items[:cut]
  call: "rotate([1, 2, 3], 4)"
  expected: "[2, 3, 1]"
  old: "cut = steps"
  new: "cut = steps % len(items)"
to_bool:
  code: |-
    def to_bool(text):
        return bool(text)
  call: "to_bool('false')"
  expected: "False"
  old: "return bool(text)"
  new: "return text.lower() == 'true'"
hex_colour:
  code: |-
    def hex_colour(red, green, blue):
        return '#' + ''.join(format(c, 'x') for c in (red, green, blue))
  call: "hex_colour(255, 8, 0)"
  expected: "'#ff0800'"
  old: "'x'"
  new: "'02x'"
word_count:
  code: |-
    def word_count(text):
        return len(text.split(' '))
  call: "word_count('one  two')"
  expected: "2"
  old: "split(' ')"
  new: "split()"
top_scores:
  code: |-
    def top_scores(scores, n):
        ranked = scores.sort(reverse=True)
        return ranked[:n]
  call: "top_scores([4, 9, 7], 2)"
  expected: "[9, 7]"
  old: "scores.sort(reverse=True)"
  new: "sorted(scores, reverse=True)"
overlaps:
  code: |-
    def overlaps(a, b):
        return a[0] <= b[1] and b[0] <= a[1]
  call: "overlaps((9, 10), (10, 11))"
  expected: "False"
  old: "<= b[1] and b[0] <="
  new: "< b[1] and b[0] <"
backoff:
  code: |-
    def backoff(attempt):
        delay = 2 ^ attempt
        return min(delay, 60)
  call: "backoff(3)"
  expected: "8"
  old: "2 ^ attempt"
  new: "2 ** attempt"
camel_case:
  code: |-
    def camel_case(name):
        first, *rest = name.split('_')
        return first + ''.join(part.upper() for part in rest)
  call: "camel_case('max_retry_count')"
  expected: "'maxRetryCount'"
  old: "upper"
  new: "title"
running_total:
  code: |-
    def running_total(values):
        totals, total = [], 0
        for value in values:
            total = value
            totals.append(total)
        return totals
  call: "running_total([2, 3, 5])"
  expected: "[2, 5, 10]"
  old: "total = value"
  new: "total += value"
grade:
  code: |-
    def grade(score):
        if score > 90:
            return 'A'
        return 'B' if score >= 80 else 'C'
  call: "grade(90)"
  expected: "'A'"
  old: "> 90"
  new: ">= 90"
invert:
  code: |-
    def invert(mapping):
        return {value: key for key, value in mapping}
  call: "invert({'one': 1})"
  expected: "{1: 'one'}"
  old: "in mapping"
  new: "in mapping.items()"
last_lines:
  code: |-
    def last_lines(text, n):
        lines = text.split('\n')
        return lines[-n:]
  call: "last_lines('a\\nb\\nc\\n', 2)"
  expected: "['b', 'c']"
  old: "split('\\n')"
  new: "splitlines()"
timeout_of:
  code: |-
    def timeout_of(options):
        return options.get('timeout') or 30
  call: "timeout_of({'timeout': 0})"
  expected: "0"
  old: "'timeout') or 30"
  new: "'timeout', 30)"
transpose:
  code: |-
    def transpose(rows):
        return [list(column) for column in zip(rows)]
  call: "transpose([[1, 2], [3, 4]])"
  expected: "[[1, 3], [2, 4]]"
  old: "zip(rows)"
  new: "zip(*rows)"
join_url:
  code: |-
    def join_url(base, path):
        return base + '/' + path
  call: "join_url('/api/', 'users')"
  expected: "'/api/users'"
  old: "base + "
  new: "base.rstrip('/') + "
weekday_after:
  code: |-
    DAYS = 'Mon Tue Wed Thu Fri Sat Sun'.split()


    def weekday_after(day, n):
        return DAYS[DAYS.index(day) + n]
  call: "weekday_after('Sat', 3)"
  expected: "'Tue'"
  old: "DAYS.index(day) + n"
  new: "(DAYS.index(day) + n) % 7"
digit_sum:
  code: |-
    def digit_sum(number):
        return sum(int(digit) for digit in str(number))
  call: "digit_sum(-47)"
  expected: "11"
  old: "str(number)"
  new: "str(abs(number))"
percent:
  code: |-
    def percent(part, whole):
        return int(part / whole * 100)
  call: "percent(2, 3)"
  expected: "67"
  old: "int("
  new: "round("
