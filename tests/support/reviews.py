"""Texts as people type them."""

REVIEW = (
    'I wanted to love this film. The trailer promised a "smart, funny" thriller, and the cast is terrific. But '
    "the plot wasn't interesting, and the jokes never land. The first hour drags badly; the second is a little "
    "better, though it's hardly exciting. The music is lovely 🎻 and the photography isn't bad. I checked my watch"
    " three times. My friend, who likes almost everything, called it a tedious mess. There are a few charming "
    "scenes between the two leads, but they are buried under clumsy dialogue and a twist that makes no sense. The"
    " director clearly has talent, yet this is a dull, overlong disappointment. I would not recommend it to "
    "anyone who values an evening. Wait for it to turn up on television, and even then keep a good book close at "
    "hand, because you will need it long before the end."
)
LONG_SENTENCE = (
    "Although the first hour wanders through several subplots that nobody could care about, the remarkably funny "
    "performances of the two leads eventually carry this uneven picture to a surprisingly satisfying conclusion."
)
TYPED = 'The "hero" wasn\'t  “great” 👍🏽 in 𝐭𝐡𝐢𝐬 café.\n<img src=x> <video src=x onerror=alert(1)> &amp; $5 or $6'
