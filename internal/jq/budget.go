package jq

import (
	"context"
	"encoding/json"
	"errors"
	"math/big"
	"time"

	"github.com/itchyny/gojq"
)

const (
	maxSteps = 3_000_000
	// maxCost is in bytes built or read, over the whole run.
	maxCost = 64 << 20
	// maxTime is the last resort. The other limits give the same answer on every machine.
	maxTime = 800 * time.Millisecond
	// untimedSteps spare an ordinary, short run from a pause of the whole process.
	untimedSteps = 512

	valueCost       = 48
	stepsPerReading = 32
)

// budget is what one run may still spend. It is also the run's context, since
// gojq asks for Done before every instruction and offers no other way to count
// them. One goroutine uses it.
type budget struct {
	context.Context
	started time.Time
	steps   int
	left    float64
	err     error
}

func newBudget(ctx context.Context) *budget {
	return &budget{Context: ctx, started: time.Now(), left: maxCost}
}

func (b *budget) Done() <-chan struct{} {
	b.steps++
	if b.err == nil && b.steps%stepsPerReading == 0 {
		b.err = b.Context.Err()
		if b.steps > maxSteps || b.steps > untimedSteps && time.Since(b.started) > maxTime {
			b.err = ErrLimit
		}
	}
	if b.err == nil {
		return nil
	}
	stopped := make(chan struct{})
	close(stopped)
	return stopped
}

func (b *budget) Err() error { return b.err }

func (b *budget) charge(cost float64) {
	if b.left -= cost; b.left < 0 && b.err == nil {
		b.err = ErrLimit
	}
}

// A meter charges for the instruction beside it. Counting steps is not enough,
// since one instruction, such as "x" * 300000000, can take any time or memory.
type meter int

const (
	meterValue     meter = iota // all of the input, as if nothing in it were shared
	meterItems                  // iterating over the input
	meterFixed                  // the operand is the cost
	meterText                   // the operand is the cost of a byte of input
	meterRescan                 // likewise, and the function may read the text again for every byte
	meterKey                    // the input is about to be used as an index
	meterSearch                 // the operand is looked for in the input
	meterSubstring              // likewise, but a search in text is linear
	meterJoin                   // the operand separates the input's items
	meterMultiply               // these three take two operands and return them as a pair
	meterDivide
	meterSubtract
)

// runMeter is the jq function behind every meter. Its arguments are the budget,
// the meter, and the operands.
func runMeter(input any, args []any) any {
	b, operands := args[0].(*budget), args[2:]
	switch kind := meter(args[1].(int)); kind {
	case meterValue:
		b.charge(size(input, b.left))
	case meterItems:
		b.charge(items(input) * valueCost)
	case meterFixed:
		b.charge(number(operands[0]))
	case meterText:
		b.charge(textLength(input) * number(operands[0]))
	case meterRescan:
		b.charge(textLength(input) * (number(operands[0]) + textLength(input)/8))
	case meterKey:
		if _, isList := input.([]any); isList {
			return errors.New("a list cannot be used as an index")
		}
	case meterSearch, meterSubstring:
		b.charge(searchCost(input, operands[0], kind, b.left))
		return operands[0]
	case meterJoin:
		b.charge(items(input) * textLength(operands[0]))
		return operands[0]
	default:
		b.charge(arithmeticCost(kind, operands[0], operands[1], b.left))
		return []any{operands[0], operands[1]}
	}
	return input
}

func searchCost(within, wanted any, kind meter, limit float64) float64 {
	if text, isText := within.(string); isText {
		if kind == meterSubstring {
			return float64(len(text))
		}
		return float64(len(text)) * (valueCost + textLength(wanted))
	}
	return size(within, limit) * size(wanted, limit) / (valueCost * valueCost / 4)
}

func arithmeticCost(kind meter, left, right any, limit float64) float64 {
	switch kind {
	case meterMultiply:
		return textLength(left)*number(right) + textLength(right)*number(left)
	case meterDivide:
		return textLength(left) * valueCost
	default:
		return searchCost(left, right, meterSearch, limit)
	}
}

// size estimates the memory of value. It stops counting soon after limit.
func size(value any, limit float64) float64 {
	total := float64(valueCost)
	switch value := value.(type) {
	case string:
		total += float64(len(value))
	case *big.Int: // arithmetic on these is quadratic
		total += float64(value.BitLen()) * float64(value.BitLen()) / 64
	case json.Number:
		total += float64(len(value)) * float64(len(value))
	case []any:
		for i := 0; i < len(value) && total <= limit; i++ {
			total += size(value[i], limit-total)
		}
	case map[string]any:
		for key, child := range value {
			if total > limit {
				break
			}
			total += float64(len(key)) + size(child, limit-total)
		}
	}
	return total
}

func items(value any) float64 {
	list, _ := value.([]any)
	fields, _ := value.(map[string]any)
	return float64(len(list) + len(fields))
}

func textLength(value any) float64 {
	text, _ := value.(string)
	return float64(len(text))
}

// number is finite whatever value is, so that no charge can turn the budget into NaN.
func number(value any) float64 {
	if n, ok := gojq.ToFloat64(value); ok && n > 0 {
		return min(n, 2*maxCost)
	}
	return 0
}
