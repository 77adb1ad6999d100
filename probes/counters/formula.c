#include "formula.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define MAX_DEPTH 32

/* A constant, or else a weighted sum of the terms. */
typedef struct {
    bool is_constant;
    double constant;
    double weights[EVENT_MAX_TERMS];
} operand;

static bool combine(char sign, operand *left, operand right)
{
    bool adds = sign == '+' || sign == '-';
    if (sign == '*' && left->is_constant) {
        operand factor = *left;
        *left = right;
        right = factor;
    }
    if (adds ? left->is_constant != right.is_constant : !right.is_constant)
        return false;
    if (sign == '/' && right.constant == 0)
        return false;
    double left_factor = adds ? 1 : sign == '*' ? right.constant : 1 / right.constant;
    double right_factor = !adds ? 0 : sign == '+' ? 1 : -1;
    left->constant = left->constant * left_factor + right.constant * right_factor;
    for (size_t i = 0; i < EVENT_MAX_TERMS; i++)
        left->weights[i] = left->weights[i] * left_factor + right.weights[i] * right_factor;
    return true;
}

static bool read_operand(const char *token, size_t length, size_t term_count, operand *out)
{
    bool is_term = token[0] == 'N';
    if (!isdigit((unsigned char)token[is_term]))
        return false;
    char *end;
    unsigned long number = strtoul(token + is_term, &end, 10);
    if (end != token + length || (is_term && number >= term_count))
        return false;
    *out = (operand){.is_constant = !is_term, .constant = is_term ? 0 : (double)number};
    if (is_term)
        out->weights[number] = 1;
    return true;
}

static bool evaluate(const char *postfix, size_t term_count, operand *out)
{
    operand stack[MAX_DEPTH];
    size_t depth = 0;
    for (const char *token = postfix; *token; token += strspn(token, "|")) {
        size_t length = strcspn(token, "|");
        if (length == 1 && strchr("+-*/", *token)) {
            if (depth < 2 || !combine(*token, &stack[depth - 2], stack[depth - 1]))
                return false;
            depth--;
        } else if (depth == MAX_DEPTH ||
                   !read_operand(token, length, term_count, &stack[depth++])) {
            return false;
        }
        token += length;
    }
    if (depth != 1 || stack[0].is_constant)
        return false;
    *out = stack[0];
    return true;
}

bool ifp_formula_weights(const char *kind, const char *postfix, size_t term_count,
                         double weights[EVENT_MAX_TERMS])
{
    static const struct {
        const char *kind;
        double later_weight; /* the first term's is 1 */
    } sums[] = {{"NOT_DERIVED", 0}, {"DERIVED_CMPD", 0}, {"DERIVED_ADD", 1}, {"DERIVED_SUB", -1}};
    if (term_count == 0 || term_count > EVENT_MAX_TERMS)
        return false;
    operand result = {.weights = {1}};
    bool known = strcmp(kind, "DERIVED_POSTFIX") == 0 && evaluate(postfix, term_count, &result);
    for (size_t i = 0; i < IFP_COUNT(sums); i++) {
        if (strcmp(kind, sums[i].kind) != 0)
            continue;
        known = true;
        for (size_t term = 1; term < term_count; term++)
            result.weights[term] = sums[i].later_weight;
    }
    for (size_t term = 0; term < term_count; term++)
        known &= isfinite(result.weights[term]) != 0;
    if (known)
        memcpy(weights, result.weights, sizeof result.weights);
    return known;
}
