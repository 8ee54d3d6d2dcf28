package yamldoc

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

// resolve gives an unquoted scalar its type by the rules of YAML 1.1, as
// kubectl has them: "no" is false, 0644 is octal, and a date is text.
func resolve(text string) any {
	switch text {
	case "", "~", "null", "Null", "NULL":
		return nil
	case "y", "Y", "yes", "Yes", "YES", "true", "True", "TRUE", "on", "On", "ON":
		return true
	case "n", "N", "no", "No", "NO", "false", "False", "FALSE", "off", "Off", "OFF":
		return false
	case ".nan", ".NaN", ".NAN":
		return math.NaN()
	case ".inf", ".Inf", ".INF", "+.inf", "+.Inf", "+.INF":
		return math.Inf(1)
	case "-.inf", "-.Inf", "-.INF":
		return math.Inf(-1)
	}
	switch first := text[0]; {
	case first == '.':
		if number, err := strconv.ParseFloat(text, 64); err == nil {
			return number
		}
	case first == '+' || first == '-' || '0' <= first && first <= '9':
		if number := resolveNumber(strings.ReplaceAll(text, "_", "")); number != nil {
			return number
		}
	}
	return text
}

func resolveNumber(text string) any {
	if strings.Trim(text, "0123456789abcdefABCDEFxXoO+-.") != "" {
		return nil
	}
	if whole, err := strconv.ParseInt(text, 0, 64); err == nil {
		return whole
	}
	if large, err := strconv.ParseUint(text, 0, 64); err == nil {
		return float64(large)
	}
	if number, err := strconv.ParseFloat(text, 64); err == nil {
		return number
	}
	if digits, binary := strings.CutPrefix(text, "0b"); binary { // a sign may follow the prefix
		if whole, err := strconv.ParseInt(digits, 2, 64); err == nil {
			return whole
		}
	}
	return nil
}

// asJSON returns value as it comes back from JSON, where 1.0 is a whole number.
func asJSON(value any) (any, bool) {
	number, isFloat := value.(float64)
	if !isFloat {
		return value, true
	}
	if whole, err := strconv.ParseInt(strconv.FormatFloat(number, 'f', -1, 64), 10, 64); err == nil {
		return whole, true
	}
	return value, !math.IsNaN(number) && !math.IsInf(number, 0)
}

func isRounded(value any, text string) bool {
	_, isFloat := value.(float64)
	return isFloat && !strings.ContainsAny(text, ".eE")
}

func keyText(value any) string {
	if number, isFloat := value.(float64); isFloat {
		switch text := strconv.FormatFloat(number, 'g', -1, 32); text {
		case "+Inf":
			return ".inf"
		case "-Inf":
			return "-.inf"
		default:
			return text
		}
	}
	return fmt.Sprint(value)
}

func fitsTag(value any, tag string) bool {
	switch value.(type) {
	case nil:
		return tag == "!!null"
	case bool:
		return tag == "!!bool"
	case int64:
		return tag == "!!int" || tag == "!!float"
	case float64:
		return tag == "!!float"
	}
	return false
}
