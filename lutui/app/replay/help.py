"""What the screen means."""

from lutui.app.replay.panel import FREE, PAID, RED

IDEA = f"""\
[b]The problem[/]
Serving an item costs its position in a list. It may then move forward for free; any other swap \
of neighbours costs 1.

[b]Three lists[/]
[b $text-warning]PRED[/] is the predictor's: cheap when it is right, ruinous when it is wrong. \
[b $text-secondary]MTF_ε[/] moves an item to its front on heads, with chance ε: slow, but on \
average never far from the optimum, OPT. [b $text-primary]ALG[/] stays close to both.

[b]The invariant[/]
An item is at x in ALG, y in PRED and z in MTF_ε. Its INV set is the items before it in ALG but \
after it in PRED. ALG keeps, for every item:
  [b]I[/]   |INV| < ε·x   so it pays little more than PRED
  [b]II[/]  ε·x ≤ z       so it is safe if PRED is wrong
On average over the coin, ALG then pays at most 1+6ε times PRED and 3/ε² times OPT, if PRED \
makes only free moves. One unlucky run may pay more.

[b]Marks[/]
  [b]▸[/]     the requested item
  [{FREE}]◀╌╌[/]   a free move
  [{PAID}]◀$═[/]   a paid swap
  [{RED}]◆[/]     a red position: a multiple of 1/ε
  [{RED}]×[/]     an item that breaks I or II, until its repair
  [$text-warning]~[/]     in the INV set of the item that is inspected
  [{FREE}]•[/] [{PAID}]$[/]   on the timeline: heads, and a repair
"""
