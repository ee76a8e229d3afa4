"""Chat templates in the manner of well-known models.

Square double brackets stand where `generation` tags belong, so each has a form with and without.
"""

CHATML = """\
{%- if tools %}{{ '<|im_start|>system\\n' + tools | tojson + '<|im_end|>\\n' }}{% endif %}
{%- for turn in messages %}
    {{- '<|im_start|>' + turn.role + '\\n' }}
    {%- set body %}{{ turn.content }}
        {%- for call in turn.tool_calls %}<call>{{ call | tojson }}</call>{% endfor %}<|im_end|>
    {%- endset %}
    {%- if turn.role == 'assistant' %}[[{{ body }}]]{% else %}{{ body }}{% endif %}
    {{- '\\n' }}
{%- endfor %}
{%- if add_generation_prompt %}{{ '<|im_start|>assistant\\n' }}{% endif %}"""

LLAMA_3 = """\
{{- bos_token }}
{%- for turn in messages %}
    {{- '<|start_header_id|>' + turn.role + '<|end_header_id|>\\n\\n' }}
    {%- set body = turn.content | trim + '<|eot_id|>' %}
    {%- if turn.role == 'assistant' %}[[{{ body }}]]{% else %}{{ body }}{% endif %}
{%- endfor %}
{%- if add_generation_prompt %}
    {{- '<|start_header_id|>assistant<|end_header_id|>\\n\\n' }}
{%- endif %}"""

# The system message moves to the last question, so no part of a conversation renders as a prefix.
MISTRAL = """\
{%- set system = messages[0].content + '\\n\\n' if messages[0].role == 'system' else '' %}
{%- set asked = messages | selectattr('role', 'eq', 'user') | list %}
{{- bos_token }}
{%- for turn in messages %}
    {%- if turn.role == 'user' %}
        {{- '[INST] ' + (system if turn is sameas asked[-1] else '') + turn.content + '[/INST]' }}
    {%- elif turn.role == 'assistant' %}[[{{ ' ' + turn.content | trim + eos_token }}]]
    {%- endif %}
{%- endfor %}"""

GEMMA = """\
{%- set state = namespace(system='') %}
{{- bos_token }}
{%- for turn in messages %}
    {%- if turn.role == 'system' %}
        {%- if not loop.first %}{{ raise_exception('The system speaks first') }}{% endif %}
        {%- set state.system = turn.content + '\\n\\n' %}{% continue %}
    {%- elif turn.role == 'assistant' %}
        {{- '<start_of_turn>model\\n' }}[[{{ turn.content | trim }}<end_of_turn>]]
    {%- else %}
        {{- '<start_of_turn>user\\n' + state.system + turn.content | trim }}<end_of_turn>
        {%- set state.system = '' %}
    {%- endif %}
    {{- '\\n' }}
{%- endfor %}
{%- if add_generation_prompt %}{{ '<start_of_turn>model\\n' }}{% endif %}"""

# Only the last turn keeps its reasoning.
REASONING = """\
{%- for turn in messages %}
    {{- '<|im_start|>' + turn.role + '\\n' }}
    {%- if turn.role != 'assistant' %}{{ turn.content }}<|im_end|>
    {%- elif loop.last %}[[{{ turn.content }}<|im_end|>]]
    {%- else %}[[{{ turn.content.split('</think>')[-1] }}<|im_end|>]]
    {%- endif %}
    {{- '\\n' }}
{%- endfor %}
{%- if add_generation_prompt %}{{ '<|im_start|>assistant\\n' }}{% endif %}"""

# The tools go with the last question, so the text before a call changes as the chat goes on.
MOVING_TOOLS = """\
{%- set asked = messages | selectattr('role', 'eq', 'user') | list %}
{%- for turn in messages %}
    {%- if turn is sameas asked[-1] %}{{ tools | tojson }}{% endif %}
    {%- if turn.role != 'assistant' %}[INST]{{ turn.content }}[/INST]
    {%- else %}[[{{ turn.content or turn.tool_calls | tojson }}{{ eos_token }}]]{% endif %}
{%- endfor %}"""

# The last reply opens with its reasoning, even if it has none, and ends in a token of its own.
# The generation prompt opens the reasoning too if `cued`.
THINKING = """\
{%- for turn in messages %}
    {{- '<|im_start|>' + turn.role + '\\n' }}
    {%- if turn.role != 'assistant' %}{{ turn.content }}<|im_end|>
    {%- elif not loop.last %}[[{{ turn.content }}<|im_end|>]]
    {%- else %}{{ '<think>' if cued }}[[{{ '<think>' if not cued }}
        {{- turn.reasoning_content }}</think>{{ turn.content }}<|eot_id|>]]
    {%- endif %}
{%- endfor %}
{%- if add_generation_prompt %}{{ '<|im_start|>assistant\\n' }}{{ '<think>' if cued }}{% endif %}"""

# Its turns end in ordinary text.
PLAIN = """\
{%- for turn in messages %}
    {{- '### ' + turn.role + ':\\n' }}
    {%- if turn.role == 'assistant' %}[[{{ turn.content }} [end]{{ '' }}]]
    {%- else %}{{ turn.content }}{% endif %}
    {{- '\\n\\n' }}
{%- endfor %}"""

STYLES = {
    "chatml": CHATML,
    "llama3": LLAMA_3,
    "mistral": MISTRAL,
    "gemma": GEMMA,
    "reasoning": REASONING,
    "plain": PLAIN,
}
SPECIAL_TOKENS = ["<|start_header_id|>", "<|end_header_id|>", "<|eot_id|>", "[INST]", "[/INST]"]
SPECIAL_TOKENS += ["<start_of_turn>", "<end_of_turn>"]


def tagged(template):
    return template.replace("[[", "{% generation %}").replace("]]", "{% endgeneration %}")


def untagged(template):
    return template.replace("[[", "{% if true %}").replace("]]", "{% endif %}")
